inputs:
  a: float32[N]
compute: "b[i] = a[i]\nc[i] = b[i] * gain"

#> 3:38: error: 'gain' is not defined
#>     compute: "b[i] = a[i]\nc[i] = b[i] * gain"
#>                                          ^^^^
#>   declare it under inputs, params or constants
