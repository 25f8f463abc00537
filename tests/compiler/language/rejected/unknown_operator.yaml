inputs:
  a: float32[N]
compute: |
  b[] -=! a[i]

#> 4:7: error: expected '=' or a reduction, found '-=!'
#>     b[] -=! a[i]
#>         ^^^
#>   the forms are = +=! *=! >=! <=! &=! |=! =. and +=.
