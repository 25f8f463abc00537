inputs:
  a: float32[R, C]
compute: |
  b[i] = sum(a[i, j])

#> 4:10: error: there is no function 'sum'
#>     b[i] = sum(a[i, j])
#>            ^^^
#>   a reduction is a statement of its own: total[i] +=! a[i, j]
