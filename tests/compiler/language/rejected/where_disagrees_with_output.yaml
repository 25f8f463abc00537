inputs:
  a: float32[N]
compute: |
  b[i] = a[i] where i in N - 1
outputs:
  b: float32[N]

#> 4:5: error: the axis 'i' has size N - 1 in its `where`, but N in 'b'
#>     b[i] = a[i] where i in N - 1
#>       ^
#>   make them agree
