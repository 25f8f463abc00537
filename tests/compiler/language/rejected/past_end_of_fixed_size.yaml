inputs:
  a: float32[8]
compute: |
  b[i] +=! a[2 * i + k] where i in 4, k in 3

#> 4:14: error: 'a' is read at index 8 of axis 0, whose size is 8
#>     b[i] +=! a[2 * i + k] where i in 4, k in 3
#>                ^^^^^^^^^
#>   narrow the range with `where`, guard the read with `if`, or give a rule such as `edges: clamp`
