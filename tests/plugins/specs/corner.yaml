inputs:
  src: uint8[H, W]
compute: dst[y, x] = src[y, x] - src[20, 0]
outputs: {dst: uint8}
