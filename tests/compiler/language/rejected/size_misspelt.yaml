inputs:
  a: float32[Width]
compute: |
  b[i] = a[i]
sizes: {width: 4}

#> 5:9: error: no input or output has the dimension 'width' alone, so a call can't tell its value
#>     sizes: {width: 4}
#>             ^^^^^
#>   did you mean 'Width'?
