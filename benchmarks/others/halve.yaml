# Windows with a stride: the mean of each 2 by 2.
inputs:
  src: float32[N, H, W]
compute: dst[n, y, x] +=! src[n, 2 * y + i, 2 * x + j] * 0.25 where y in H // 2, x in W // 2, i in 2, j in 2
sizes: {N: 8, H: 2160, W: 3840}
