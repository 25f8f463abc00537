inputs:
  a: float32[N]
compute: |
  b[i + 1] = a[i]

#> 4:5: error: the indices on the left must be axes, each used once
#>     b[i + 1] = a[i]
#>       ^^^^^
#>   to write at computed places, scatter into a declared output with `=.`
