# Any subsampling, to full range. Chroma is interpolated between its four nearest samples, within the same field.
# The defaults are BT.709's, for frames that name no matrix.
types: {T: [uint8, uint16, float32]}
inputs:
  luma: T[H, W]
  u: T[CH, CW]
  v: T[CH, CW]
params:
  kr: 0.2126
  kb: 0.0722
  peak: 255
  neutral: 128
  black: 16
  white: 235
  chroma_span: 224
  siting_x: 0
  siting_y: 0
  fields: {dtype: int32, default: 1}
edges: clamp
compute: |
  place[a, p] = (((p + 0.5) * (CH / float32(H)) - 0.5 - siting_y - p % fields) / fields if a == 0
                 else (p + 0.5) * (CW / float32(W)) - 0.5 - siting_x) where a in 2, p in max(H, W)
  cell[a, k, p] = (clamp(int32(floor(place[a, p])) + k, 0, (int32(CH - 1) - int32(p) % fields) // fields) * fields + int32(p) % fields
                   if a == 0 else int32(floor(place[a, p])) + k) where k in 2
  share[a, k, p] = abs(1 - k - place[a, p] + floor(place[a, p])) where k in 2
  chroma[c, y, x] +=! (((u[cell[0, i, y], cell[1, j, x]] if c == 0 else v[cell[0, i, y], cell[1, j, x]]) - neutral)
                       * share[0, i, y] * share[1, j, x] * (2 * peak / chroma_span)) where c in 2, y in H, x in W
  grey[y, x] = (luma[y, x] - black) * (peak / (white - black))
  red[y, x] = grey[y, x] + (1 - kr) * chroma[1, y, x]
  blue[y, x] = grey[y, x] + (1 - kb) * chroma[0, y, x]
  green[y, x] = grey[y, x] - (kr * (1 - kr) * chroma[1, y, x] + kb * (1 - kb) * chroma[0, y, x]) * (1 / (1 - kr - kb))
outputs: {red: T, green: T, blue: T}
sizes: {H: 1080, W: 1920, CH: 540, CW: 960}
video:
  description: Converts YUV to RGB.
  clips:
    clip: {yuv: [luma, u, v]}
  result: {rgb: [red, green, blue]}
  params:
    kr: {from: kr, min: 0, max: 0.45, description: Red's share of the luma}
    kb: {from: kb, min: 0, max: 0.45, description: Blue's share of the luma}
    black: black
    white: white
    chroma_span: chroma_span
    siting_x: siting_x
    siting_y: siting_y
    fields: fields
