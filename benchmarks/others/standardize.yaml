# Reductions down the columns, one after the other, and then a map.
inputs:
  a: float32[R, C]
compute: |
  mean[j] +=! a[i, j] / R
  variance[j] +=! (a[i, j] - mean[j]) ** 2 / R
  b[i, j] = (a[i, j] - mean[j]) * rsqrt(variance[j] + 1e-5)
sizes: {R: 16384, C: 4096}
