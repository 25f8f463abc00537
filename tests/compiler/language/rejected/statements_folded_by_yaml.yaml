inputs:
  a: float32[N]
compute:
  b[i] = a[i]
  c[i] = b[i]

#> 5:3: error: expected the end of the statement, found 'c'
#>     c[i] = b[i]
#>     ^
#>   an operator is missing; or put each statement on its own line, after `compute: |`
