inputs:
  a: int32[N]
compute: |
  h[a[i]] +=. 1

#> 4:3: error: a scatter needs an output with a declared shape
#>     h[a[i]] +=. 1
#>     ^
#>   add it under outputs, as in `h: int32[256]`
