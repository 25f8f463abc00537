inputs:
  a: float32[N]
compute: |
  b[i, i] = a[i]

#> 4:8: error: the indices on the left must be axes, each used once
#>     b[i, i] = a[i]
#>          ^
#>   to write at computed places, scatter into a declared output with `=.`
