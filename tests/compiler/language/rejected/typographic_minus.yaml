inputs:
  a: float32[N]
compute: |
  b[i] = a[i] − 1

#> 4:15: error: '−' (minus sign) has no meaning here
#>     b[i] = a[i] − 1
#>                 ^
#>   names and operators are written in ASCII
