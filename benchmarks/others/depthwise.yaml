# A window whose weights change with the plane.
inputs:
  src: float32[C, H, W]
  weights: float32[C, 5, 5]
edges: zero
compute: dst[c, y, x] +=! src[c, y + i - 2, x + j - 2] * weights[c, i, j] where y in H, x in W
sizes: {C: 96, H: 540, W: 960}
