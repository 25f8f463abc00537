inputs:
  a: float32[N]
params: {max: 1}
compute: |
  b[i] = max(a[i], 0)

#> 5:10: error: 'max' is a param, not a function
#>     b[i] = max(a[i], 0)
#>            ^^^
#>   it hides the built-in; rename it
