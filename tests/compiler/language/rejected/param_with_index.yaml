inputs:
  a: float32[N]
params: {gain: 1}
compute: |
  b[i] = a[i] * gain[i]

#> 5:17: error: 'gain' is a param with one value
#>     b[i] = a[i] * gain[i]
#>                   ^^^^^^^
#>   write gain, with no indices
