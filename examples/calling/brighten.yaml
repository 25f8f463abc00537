inputs:
  src: uint8[H, W]
params:
  gain: 1.5
compute: |
  dst[y, x] = src[y, x] * gain
outputs:
  dst: uint8[H, W]
