inputs:
  a: float32[N]
compute: |
  b[i] +=! a[j] where i in N, j in i

#> 4:36: error: a range can't depend on the axis 'i'
#>     b[i] +=! a[j] where i in N, j in i
#>                                      ^
#>   use the widest range, and `... if condition else 0` for the terms
