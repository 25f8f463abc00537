inputs:
  src: uint8[H, W]
compute: dst[y, x] = src[y * H // OH, x * W // OW]
outputs:
  dst: uint8[OH, OW]
