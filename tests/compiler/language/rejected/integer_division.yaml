inputs:
  a: int32[N]
compute: |
  b[i] = a[i] / 2

#> 4:10: error: '/' between two integers is ambiguous
#>     b[i] = a[i] / 2
#>            ^^^^^^^^
#>   use // to round down, or float32(...) on one side for a fraction
