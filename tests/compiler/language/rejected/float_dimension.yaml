inputs:
  a: float32[N * 0.5]
compute: |
  b[i] = a[i]

#> 2:14: error: a size must be an integer, and this is a float
#>     a: float32[N * 0.5]
#>                ^^^^^^^
#>   use //
