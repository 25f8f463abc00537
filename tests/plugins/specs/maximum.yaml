types: {T: [uint8, uint16, float16, float32]}
inputs:
  src: T[N, H, W]
edges: clamp
compute: |
  dst[n, y, x] >=! src[n, y + i - 1, x + j - 1] where i in 3, j in 3
outputs:
  dst: T[N, H, W]
