inputs:
  a: float32[N]
compute: |
  b[i] = a(i) where i in N

#> 4:10: error: 'a' is an input, not a function
#>     b[i] = a(i) where i in N
#>            ^
#>   write a[...]
