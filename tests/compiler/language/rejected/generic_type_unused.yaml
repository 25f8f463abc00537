inputs:
  a: float32[N]
types: {T: [uint8, float32]}
compute: |
  b[i] = T(a[i])

#> 3:9: error: no input or output has the type 'T', so a call can't choose it
#>     types: {T: [uint8, float32]}
#>             ^
#>   use it in a declaration, as in `src: T[H, W]`
