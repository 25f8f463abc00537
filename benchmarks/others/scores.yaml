# Attention's first product, for a batch of heads.
inputs:
  q: float32[B, M, D]
  k: float32[B, N, D]
compute: |
  dot[b, i, j] +=! q[b, i, d] * k[b, j, d]
  s[b, i, j] = dot[b, i, j] * rsqrt(D)
sizes: {B: 64, M: 1024, N: 1024, D: 64}
