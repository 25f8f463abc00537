# Trilinear. The table is in a .cube file's order: red varies fastest, and values run from 0 to 1.
types: {T: [uint8, uint16, float16, float32]}
inputs:
  src: T[3, H, W]
  table: float32[S, S, S, 3]
params: {peak: 255}
edges: {table: clamp}  # at the peak, the next cell has no share
compute: |
  place[c, y, x] = clamp(src[c, y, x] * (1 / peak), 0, 1) * (S - 1)
  cell[c, y, x] = int32(place[c, y, x])
  share[c, y, x, k] = 1 - abs(place[c, y, x] - cell[c, y, x] - k) where k in 2
  dst[c, y, x] +=! (peak * table[cell[2, y, x] + b, cell[1, y, x] + g, cell[0, y, x] + r, c]
                    * share[2, y, x, b] * share[1, y, x, g] * share[0, y, x, r])
outputs:
  dst: T[3, H, W]
sizes: {H: 1080, W: 1920, S: 33}
video:
  description: Grades colours with a 3D lookup table.
  clips:
    clip: {rgb: src}
  result: {rgb: dst}
