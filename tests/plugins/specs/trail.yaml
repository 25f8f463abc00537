# Each frame has a weight of its own, so their order shows.
inputs:
  src: uint8[F, H, W]
  pair: uint8[2, H, W]
compute: |
  weighted[y, x] +=! (f + 1) * src[f, y, x]
  dst[y, x] = weighted[y, x] + pair[0, y, x] - 2 * pair[1, y, x] + 510
outputs: {dst: uint16}
sizes: {F: 5}
video:
  window: [src, pair]
