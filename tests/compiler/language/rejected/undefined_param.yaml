inputs:
  a: float32[N]
params: {amount: 1.5}
compute: |
  b[i] = a[i] * amuont

#> 5:17: error: 'amuont' is not defined
#>     b[i] = a[i] * amuont
#>                   ^^^^^^
#>   did you mean 'amount'?
