inputs:
  in: float32[N]
compute: |
  b[] = 1

#> 2:3: error: 'in' is a keyword, so it can't be a name
#>     in: float32[N]
#>     ^^
