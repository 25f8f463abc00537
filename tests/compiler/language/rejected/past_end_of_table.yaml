inputs:
  a: float32[N]
constants: {taps: [1, 2, 1]}
compute: |
  b[i] = a[i] * taps[3]

#> 5:22: error: 'taps' is read at index 3 of axis 0, whose size is 3
#>     b[i] = a[i] * taps[3]
#>                        ^
#>   narrow the range with `where`, guard the read with `if`, or give a rule such as `edges: clamp`
