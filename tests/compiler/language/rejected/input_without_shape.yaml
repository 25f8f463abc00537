inputs:
  a: float32
compute: |
  b[i] = a[i]

#> 2:3: error: the input 'a' needs a type and a shape
#>     a: float32
#>     ^
#>   write float32[H, W], or float32[] for a scalar
