# A plugin's copies, with the least kernel between them.
inputs:
  src: uint8[H, W]
compute: dst[y, x] = src[y, x]
sizes: {H: 1080, W: 1920}
