inputs:
  a: float32[N]
compute: |
  b[i] = a[i] ^ 2

#> 4:10: error: '^' needs integers, not floats
#>     b[i] = a[i] ^ 2
#>            ^^^^^^^^
#>   a power is written **
