inputs:
  a: float32[N]
params:
  level: {dtype: uint8, default: 300}
compute: |
  b[i] = a[i]

#> 4:34: error: 300 is not a uint8
#>     level: {dtype: uint8, default: 300}
#>                                    ^^^
#>   use a whole number, 0 to 255
