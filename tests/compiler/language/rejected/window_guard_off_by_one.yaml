inputs:
  a: float32[N]
compute: |
  b[i] +=! a[i + k - 1] if 0 <= i + k - 1 <= N else 0 where i in N, k in 3

#> 4:14: error: 'a' is read at index N of axis 0, whose size is N
#>     b[i] +=! a[i + k - 1] if 0 <= i + k - 1 <= N else 0 where i in N, k in 3
#>                ^^^^^^^^^
#>   narrow the range with `where`, guard the read with `if`, or give a rule such as `edges: clamp`
