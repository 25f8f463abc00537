inputs:
  a: uint64[N]
  b: int8[N]
compute: |
  c[i] = a[i] + b[i]

#> 5:10: error: uint64 can't be mixed with a signed type
#>     c[i] = a[i] + b[i]
#>            ^^^^^^^^^^^
#>   convert one side with int64(x) or uint64(x)
