inputs:
  a: float32[R, C]
compute: |
  b[i] = a[i]

#> 4:10: error: 'a' has 2 dimensions, and is given 1 index
#>     b[i] = a[i]
#>            ^^^^
#>   its shape comes from line 2
