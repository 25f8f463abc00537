# A product with a transposed operand, a bias and an activation.
inputs:
  a: float16[M, K]
  weights: float16[N, K]
  bias: float16[N]
compute: |
  dot[i, j] +=! a[i, k] * weights[j, k]
  b[i, j] = 0.5 * (dot[i, j] + bias[j]) * (1 + erf((dot[i, j] + bias[j]) * sqrt(0.5)))
outputs: {b: float16}
sizes: {M: 8192, K: 1024, N: 4096}
