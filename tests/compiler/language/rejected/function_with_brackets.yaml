inputs:
  a: float32[N]
compute: |
  b[i] = exp[a[i]]

#> 4:10: error: 'exp' is a function, not a tensor
#>     b[i] = exp[a[i]]
#>            ^^^
#>   write exp(...)
