inputs:
  a: float32[N]
edges: clamp
compute: |
  b[i] = a[i + 1]

#> 5:5: error: the axis 'i' has no range
#>     b[i] = a[i + 1]
#>       ^
#>   add `where i in N`, or the range that you mean
