# Of each row's softmax.
inputs:
  a: float32[R, C]
compute: |
  top[i] >=! a[i, j]
  e[i, j] = exp(a[i, j] - top[i])
  total[i] +=! e[i, j]
  weighted[i] +=! e[i, j] * (a[i, j] - top[i])
  h[i] = log(total[i]) - weighted[i] / total[i]
sizes: {R: 65536, C: 1000}
