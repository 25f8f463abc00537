inputs:
  a: float32[N]
compute: |
  b[i] = c[i]
  c[i] = a[i]

#> 4:10: error: 'c' is read before it is defined
#>     b[i] = c[i]
#>            ^
#>   only statements after the one on line 5 can read it
