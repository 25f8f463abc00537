inputs:
  a: float32[N]
compute: |
  b[i] = a[i + 1] - a[i]

#> 4:12: error: 'a' is read at index N of axis 0, whose size is N
#>     b[i] = a[i + 1] - a[i]
#>              ^^^^^
#>   narrow the range with `where`, guard the read with `if`, or give a rule such as `edges: clamp`
