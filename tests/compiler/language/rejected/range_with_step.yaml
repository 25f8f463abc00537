inputs:
  a: float32[N]
compute: |
  b[] +=! a[i] where i in range(0, N, 2)

#> 4:27: error: a range has a stop, or a start and a stop
#>     b[] +=! a[i] where i in range(0, N, 2)
#>                             ^^^^^^^^^^^^^^
#>   for a step, scale the index
