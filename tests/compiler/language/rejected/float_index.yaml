inputs:
  a: float32[N]
compute: |
  b[i] = a[i * 0.5] where i in N

#> 4:12: error: an index must be an integer, and this is a float
#>     b[i] = a[i * 0.5] where i in N
#>              ^^^^^^^
#>   use // to divide, or convert it: int32(floor(...))
