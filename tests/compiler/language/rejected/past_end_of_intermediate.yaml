inputs:
  a: float32[N]
edges: {a: clamp}
compute: |
  t[i] = a[i] * 2
  b[i] = t[i - 1] + a[i]

#> 6:12: error: 't' is read at index -1 of axis 0, whose size is N
#>     b[i] = t[i - 1] + a[i]
#>              ^^^^^
#>   narrow the range with `where`, guard the read with `if`, or give a rule such as `edges: clamp`
