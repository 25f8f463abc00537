inputs:
  a: uint8[H, W]
  b: uint8[H, W]
compute: |
  dst[y, x] = abs(a[y, x] - b[y, x])
  total[] +=! dst[y, x]
outputs: {dst: uint8, total: int64}
