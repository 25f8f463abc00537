inputs:
  a: float32[N]
compute: |
  b[i] = a[i] + b[i - 1]

#> 4:17: error: 'b' is read before it is defined
#>     b[i] = a[i] + b[i - 1]
#>                   ^
#>   only statements after the one on line 4 can read it
