inputs:
  a: float32[N]
outputs:
  b: float32[N]
compute: b[i + 1] =. a[i]

#> 5:12: error: 'b' is written at index N of axis 0, whose size is N
#>     compute: b[i + 1] =. a[i]
#>                ^^^^^
#>   narrow the range with `where`, or give a rule such as `edges: drop`
