inputs:
  a: float32[N]
params: {n: {dtype: int32}}
compute: |
  b[i] = a[i] where i in n

#> 5:26: error: 'n' is a param, and only a reduced axis can take its range from one
#>     b[i] = a[i] where i in n
#>                            ^
#>   make it a constant, or a size of an output
