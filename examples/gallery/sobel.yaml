types: {T: [uint8, uint16, float16, float32]}
inputs:
  src: T[H, W]
params:
  scale: 1
constants:
  smooth: [1.0, 2.0, 1.0]
edges: clamp
compute: |
  across[y, x] +=! (src[y + k - 1, x + 1] - src[y + k - 1, x - 1]) * smooth[k] where y in H, x in W
  down[y, x] +=! (src[y + 1, x + k - 1] - src[y - 1, x + k - 1]) * smooth[k] where y in H, x in W
  dst[y, x] = scale * sqrt(across[y, x] ** 2 + down[y, x] ** 2)
outputs:
  dst: T
sizes: {H: 1080, W: 1920}
video:
  description: Finds edges, as the length of Sobel's gradient.
  params:
    scale: {min: 0, max: 10, description: What the length is multiplied by}
