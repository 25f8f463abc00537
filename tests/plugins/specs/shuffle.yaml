# Stacked planes in, packed ones out, and a table whose length gives its size.
inputs:
  src: uint8[3, H, W]
  curves: uint8[3, S]
compute: dst[y, x, c] = curves[c, src[(c + 1) % 3, y, x] % S]
outputs:
  dst: uint8[H, W, 3]
