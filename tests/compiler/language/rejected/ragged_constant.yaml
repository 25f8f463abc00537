inputs:
  a: float32[N]
constants:
  k: [[1, 2], [3]]
compute: |
  b[i] = a[i]

#> 4:15: error: this has the shape [1], and the first in its list has [2]
#>     k: [[1, 2], [3]]
#>                 ^^^
#>   make every row as long as the first
