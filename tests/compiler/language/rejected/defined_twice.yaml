inputs:
  a: float32[N]
compute: |
  b[i] = a[i]
  b[i] = a[i] + 1

#> 5:3: error: 'b' is also a tensor, on line 4
#>     b[i] = a[i] + 1
#>     ^
#>   each name is defined once; choose another
