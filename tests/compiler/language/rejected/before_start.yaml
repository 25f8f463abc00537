inputs:
  a: float32[R, C]
compute: |
  b[y, x] = a[y, x] - a[y, x - 1]

#> 4:28: error: 'a' is read at index -1 of axis 1, whose size is C
#>     b[y, x] = a[y, x] - a[y, x - 1]
#>                              ^^^^^
#>   narrow the range with `where`, guard the read with `if`, or give a rule such as `edges: clamp`
