inputs:
  a: float32[R, C]
compute: |
  b[i] = a[i, j]

#> 4:15: error: the axis 'j' is not on the left
#>     b[i] = a[i, j]
#>                 ^
#>   add it on the left, or sum over 'j' with +=!
