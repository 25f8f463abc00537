inputs:
  a: float32[N]

#> 1:1: error: the spec has no 'compute'
#>     inputs:
#>     ^
#>   add its statements: `compute: c[i] = a[i] + 1`
