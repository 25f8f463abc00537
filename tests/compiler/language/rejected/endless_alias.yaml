constants: &loop
  k: *loop
compute: b[] = 1

#> 2:6: error: this is nested more than 32 deep
#>     k: *loop
#>        ^^^^^
