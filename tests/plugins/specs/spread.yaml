types: {U: [uint16, float32]}
inputs:
  luma: uint8[H, W]
  u: uint8[H // 2, W // 2]
  v: uint8[H // 2, W // 2]
params: {top: 1}
compute: |
  r[y, x] = luma[y, x] * top / 255
  g[y, x] = u[y // 2, x // 2] * top / 255 where y in H, x in W
  b[y, x] = v[y // 2, x // 2] * top / 255 where y in H, x in W
outputs: {r: U, g: U, b: U}
video:
  clips:
    clip: {yuv: [luma, u, v]}
  result: {rgb: [r, g, b]}
  bits: 10
  params: {top: result_peak}
