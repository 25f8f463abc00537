inputs:
  a: float32[N]
compute: |
  b[i] = (a[i] + 1
  c[i] = b[i]

#> 4:10: error: this '(' is never closed
#>     b[i] = (a[i] + 1
#>            ^
#>   add ')'
