# Interleaved pixels to a network's input.
inputs:
  src: uint8[N, H, W, 3]
  mean: float32[3]
  scale: float32[3]
compute: dst[n, c, y, x] = (src[n, y, x, c] - mean[c]) * scale[c]
outputs: {dst: float16}
sizes: {N: 16, H: 1080, W: 1920}
