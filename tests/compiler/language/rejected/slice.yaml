inputs:
  a: float32[N]
compute: |
  b[i] = a[1:]

#> 4:13: error: expected ',' or ']', found ':'
#>     b[i] = a[1:]
#>               ^
#>   there are no slices: give an axis its range with `where`
