types: {T: [uint8, uint16, float32]}
inputs:
  src: T[H, W]
  matrix: float32[3, 3]
params: {divisor: float32}
edges: clamp
compute: |
  dst[y, x] +=! src[y + i - 1, x + j - 1] * matrix[i, j] / divisor
outputs:
  dst: T[H, W]
