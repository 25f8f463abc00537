inputs: {a: float32[N]}
compute: b[i] = a[i]

#> 1:20: error: this is not valid YAML: while parsing a flow mapping, expected ',' or '}', but got '['
#>     inputs: {a: float32[N]}
#>                        ^
#>   inside { } or [ ], put quotes around a type with a shape: "float32[N]"
