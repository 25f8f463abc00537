inputs:
  src: float32[H, W]
compute: |
  dst[y, x] = 2 * scr[y, x]

#> 4:19: error: 'scr' is not defined
#>     dst[y, x] = 2 * scr[y, x]
#>                     ^^^
#>   did you mean 'src'?
