inputs:
  a: float32[N]
output: b
compute: b[i] = a[i]

#> 3:1: error: 'output' is not a key of a spec
#>     output: b
#>     ^^^^^^
#>   did you mean 'outputs'?
