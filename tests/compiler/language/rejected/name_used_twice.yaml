inputs:
  a: float32[N]
params: {a: 1}
compute: |
  b[i] = a[i]

#> 2:3: error: 'a' is also a param, on line 3
#>     a: float32[N]
#>     ^
#>   each name is defined once; choose another
