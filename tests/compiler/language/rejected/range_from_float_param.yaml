inputs:
  a: float32[N]
params: {radius: 2}
edges: clamp
compute: |
  b[i] +=! a[i + d] where i in N, d in range(-radius, radius + 1)

#> 6:46: error: a size must be an integer, and this is a float
#>     b[i] +=! a[i + d] where i in N, d in range(-radius, radius + 1)
#>                                                ^^^^^^^
#>   a bare number is float32; write radius: {dtype: int32, default: ...}
