inputs:
  a: int32[N]
compute: |
  b[i] = a[i] + 10 ** 30

#> 4:17: error: this doesn't fit in a 64-bit integer
#>     b[i] = a[i] + 10 ** 30
#>                   ^^^^^^^^
#>   write it as a float, such as 1e30
