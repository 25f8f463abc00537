inputs:
  src: uint8[N, H, W]
params:
  amount: 1.5
constants:
  taps: [0.0625, 0.25, 0.375, 0.25, 0.0625]
edges: clamp
compute: |
  rows[n, y, x] +=! src[n, y, x + k - 2] * taps[k] where x in W
  soft[n, y, x] +=! rows[n, y + k - 2, x] * taps[k] where y in H
  dst[n, y, x] = src[n, y, x] + amount * (src[n, y, x] - soft[n, y, x])
outputs:
  dst: uint8[N, H, W]
sizes: {N: 3, H: 1080, W: 1920}
