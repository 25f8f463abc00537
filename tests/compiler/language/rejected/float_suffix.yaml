inputs:
  a: float32[N]
compute: |
  b[i] = a[i] * 0.5f

#> 4:17: error: '0.5f' is not a number
#>     b[i] = a[i] * 0.5f
#>                   ^^^^
#>   numbers take no suffix, and a product needs its `*`
