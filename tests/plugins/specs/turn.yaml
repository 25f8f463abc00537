inputs:
  src: uint8[H, W]
compute: dst[x, y] = src[y, x]
