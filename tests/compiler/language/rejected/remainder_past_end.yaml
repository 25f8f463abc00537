inputs:
  a: float32[8]
compute: |
  b[i] = a[i * 7 % 10] where i in 100

#> 4:12: error: 'a' is read at index 8 of axis 0, whose size is 8
#>     b[i] = a[i * 7 % 10] where i in 100
#>              ^^^^^^^^^^
#>   narrow the range with `where`, guard the read with `if`, or give a rule such as `edges: clamp`
