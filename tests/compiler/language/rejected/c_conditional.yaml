inputs:
  a: float32[N]
compute: |
  b[i] = a[i] > 0 ? a[i] : 0

#> 4:19: error: expected the end of the statement, found '?'
#>     b[i] = a[i] > 0 ? a[i] : 0
#>                     ^
#>   write `a if condition else b`
