inputs:
  a: float32[N]
compute: |
  b[N] = a[N] / N

#> 4:17: error: 'N' is both an axis of this statement and a size
#>     b[N] = a[N] / N
#>                   ^
#>   give the axis another name
