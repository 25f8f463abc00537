inputs:
  a: float32[N]
compute: |
  b[i] = sqr(a[i])

#> 4:10: error: there is no function 'sqr'
#>     b[i] = sqr(a[i])
#>            ^^^
#>   did you mean 'sqrt'?
