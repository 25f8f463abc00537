inputs:
  a: float[N]
compute: |
  b[i] = a[i]

#> 2:6: error: 'float' is not a type
#>     a: float[N]
#>        ^^^^^
#>   did you mean 'float32'?
