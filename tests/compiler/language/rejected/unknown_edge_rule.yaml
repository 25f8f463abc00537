inputs:
  a: float32[N]
edges: clmap
compute: |
  b[i] = a[i]

#> 3:8: error: 'clmap' is not an edge rule
#>     edges: clmap
#>            ^^^^^
#>   did you mean 'clamp'?
