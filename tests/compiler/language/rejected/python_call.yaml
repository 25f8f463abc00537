inputs:
  a: float32[N]
compute: |
  b[i] = __import__('os')

#> 4:10: error: there is no function '__import__'
#>     b[i] = __import__('os')
#>            ^^^^^^^^^^
