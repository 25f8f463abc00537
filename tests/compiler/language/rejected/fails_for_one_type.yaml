types: {T: [float32, uint8]}
inputs:
  a: T[N]
compute: |
  b[i] = a[i] / 2

#> 5:10: error: with T = uint8: '/' between two integers is ambiguous
#>     b[i] = a[i] / 2
#>            ^^^^^^^^
#>   use // to round down, or float32(...) on one side for a fraction
