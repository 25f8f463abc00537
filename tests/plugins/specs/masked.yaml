# Packed planes over two frames and a Gray clip in, stacked planes out.
inputs:
  src: uint8[2, H, W, 3]
  mask: uint8[H, W]
compute: dst[c, y, x] = src[mask[y, x] % 2, y, x, c]
outputs:
  dst: uint8[3, H, W]
video:
  window: src
