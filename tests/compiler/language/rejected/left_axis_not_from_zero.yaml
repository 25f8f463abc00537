inputs:
  a: float32[N]
compute: |
  b[i] = a[i] where i in range(1, N)

#> 4:32: error: 'i' is on the left, so it starts at 0
#>     b[i] = a[i] where i in range(1, N)
#>                                  ^
#>   add the offset to its uses on the right
