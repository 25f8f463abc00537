inputs:
  a: float32[M, K]
  b: float32[K, N]
compute: |
  c[i, j] +=! a[i, k] * b[j, k]

#> 5:30: error: the axis 'k' has size K in 'a', but N in 'b'
#>     c[i, j] +=! a[i, k] * b[j, k]
#>                                ^
#>   make them agree, or choose the range: where k in K
