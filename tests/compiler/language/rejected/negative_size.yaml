inputs:
  a: float32[N]
compute: |
  b[i] = a[i]
sizes: {N: -4}

#> 5:12: error: a size is a whole number from 0 to 1,099,511,627,776, and this is -4
#>     sizes: {N: -4}
#>                ^^
