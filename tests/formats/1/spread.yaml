inputs:
  a: float32[R, C]
params: {gain: 2}
compute: |
  total[i] +=! a[i, j + 1] - a[i, j] where j in C - 1
  out[i] = total[i] * gain + a[i, 0]
sizes: {R: 64, C: 1000}
