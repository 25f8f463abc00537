inputs:
  a: float32[N]
compute: |
  b[] +=! a[i] where i in 2, i in 3

#> 4:30: error: 'i' is given two ranges
#>     b[] +=! a[i] where i in 2, i in 3
#>                                ^
