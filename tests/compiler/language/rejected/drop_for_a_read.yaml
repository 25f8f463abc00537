inputs:
  a: float32[N]
edges: {a: drop}
compute: b[i] = a[i]

#> 3:9: error: 'drop' is a rule for scatters, and 'a' isn't made by one
#>     edges: {a: drop}
#>             ^
#>   for a read outside it to give 0, use `zero`
