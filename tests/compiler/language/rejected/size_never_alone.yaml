inputs:
  a: float32[2 * N]
compute: |
  b[] +=! a[i]

#> 2:18: error: no input or output has the dimension 'N' alone, so a call can't tell its value
#>     a: float32[2 * N]
#>                    ^
#>   make it a whole dimension of an input or output, or a constant
