# Bilinear, to any size, for three pixel types. OH and OW are sizes that only the output has.
types: {T: [uint8, uint16, float32]}
inputs:
  src: T[H, W]
edges: clamp
compute: |
  u[x] = (x + 0.5) * W / OW - 0.5 where x in OW
  v[y] = (y + 0.5) * H / OH - 0.5 where y in OH
  dst[y, x] +=! (src[int32(floor(v[y])) + i, int32(floor(u[x])) + j]
                 * (1 - abs(v[y] - floor(v[y]) - i)) * (1 - abs(u[x] - floor(u[x]) - j)))
    where i in 2, j in 2
outputs:
  dst: T[OH, OW]
sizes: {H: 720, W: 1280, OH: 1080, OW: 1920}
