types: {T: [uint8, uint16, float16, float32]}
inputs:
  src: T[H, W]
params:
  amount: 1.5
constants:
  taps: [0.0625, 0.25, 0.375, 0.25, 0.0625]
edges: clamp
compute: |
  rows[y, x] +=! src[y, x + k - 2] * taps[k] where x in W
  soft[y, x] +=! rows[y + k - 2, x] * taps[k] where y in H
  dst[y, x] = src[y, x] + amount * (src[y, x] - soft[y, x])
outputs:
  dst: T
sizes: {H: 1080, W: 1920}
video:
  description: Sharpens, by adding what a blur takes away.
  params:
    amount: {min: 0, max: 10, description: How much of the detail to add again}
