inputs:
  a: float32[R, C]
compute: |
  b[i] +=! a[i, j]
outputs:
  b: float32[R, C]

#> 4:3: error: 'b' has 2 dimensions, and is given 1 index
#>     b[i] +=! a[i, j]
#>     ^^^^
#>   its shape comes from line 6
