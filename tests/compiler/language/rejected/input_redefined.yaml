inputs:
  a: float32[N]
compute: |
  a[i] = a[i] + 1

#> 4:3: error: 'a' is also an input, on line 2
#>     a[i] = a[i] + 1
#>     ^
#>   each name is defined once; choose another
