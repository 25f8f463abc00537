inputs:
  a: float32[N]
compute: |
  b[i] = a[i].cats(`int32`)

#> 4:15: error: there is no method 'cats'
#>     b[i] = a[i].cats(`int32`)
#>                 ^^^^
#>   did you mean 'cast'?
