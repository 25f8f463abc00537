inputs:
  a: float32[N]
compute: |
  b[i] = clamp(a[i], 0)

#> 4:10: error: clamp takes 3 arguments, and has 2
#>     b[i] = clamp(a[i], 0)
#>            ^^^^^^^^^^^^^^
