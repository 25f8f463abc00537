inputs:
  a: float32[N]
compute: |
  b[i] = a[i] if a[i] > 0

#> 4:26: error: expected 'else', found the end of the line
#>     b[i] = a[i] if a[i] > 0
#>                            ^
#>   a choice needs both sides: `a if condition else b`
