inputs:
  a: float32[N]
  a: int32[N]
compute: b[i] = a[i]

#> 3:3: error: 'a' is given twice
#>     a: int32[N]
#>     ^
#>   the first is on line 2
