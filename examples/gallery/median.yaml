# Sort each column of three, then take the median of the largest low, the middle middle and the smallest high.
types: {T: [uint8, uint16, float16, float32]}
inputs:
  src: T[H, W]
edges: clamp
compute: |
  low[y, x] <=! src[y + d, x] where y in H, d in range(-1, 2)
  high[y, x] >=! src[y + d, x] where y in H, d in range(-1, 2)
  mid[y, x] = clamp(src[y, x], min(src[y - 1, x], src[y + 1, x]), max(src[y - 1, x], src[y + 1, x]))
  a[y, x] >=! low[y, x + d] where x in W, d in range(-1, 2)
  c[y, x] <=! high[y, x + d] where x in W, d in range(-1, 2)
  b[y, x] = clamp(mid[y, x], min(mid[y, x - 1], mid[y, x + 1]), max(mid[y, x - 1], mid[y, x + 1]))
  dst[y, x] = clamp(b[y, x], min(a[y, x], c[y, x]), max(a[y, x], c[y, x]))
outputs:
  dst: T
sizes: {H: 1080, W: 1920}
video:
  description: Removes specks, with the median of 3 by 3 pixels.
