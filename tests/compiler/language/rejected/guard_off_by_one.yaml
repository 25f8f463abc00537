inputs:
  a: float32[N]
compute: |
  b[i] = a[i + 1] if i + 1 <= N else 0 where i in N

#> 4:12: error: 'a' is read at index N of axis 0, whose size is N
#>     b[i] = a[i + 1] if i + 1 <= N else 0 where i in N
#>              ^^^^^
#>   narrow the range with `where`, guard the read with `if`, or give a rule such as `edges: clamp`
