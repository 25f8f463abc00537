inputs:
  src: float32[N]
edges: {scr: clamp}
compute: |
  b[i] = src[i]

#> 3:9: error: there is no tensor 'scr'
#>     edges: {scr: clamp}
#>             ^^^
#>   did you mean 'src'?
