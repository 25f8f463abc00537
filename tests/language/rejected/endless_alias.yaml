constants: &loop
  k: *loop
compute: b[] = 1

#> 2:3: error: this is nested more than 32 deep
#>     k: *loop
#>     ^
