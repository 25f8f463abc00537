inputs:
  a: float32[4]
  b: float32[8]
compute: |
  c[i] = a[i] + b[i]

#> 5:19: error: the axis 'i' has size 4 in 'a', but 8 in 'b'
#>     c[i] = a[i] + b[i]
#>                     ^
#>   make them agree, or choose the range: where i in 4
