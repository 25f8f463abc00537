# 4:2:0 in limited range, to full range. The defaults are BT.709's; BT.601 has kr=0.299 and kb=0.114.
types: {T: [uint8, uint16]}
inputs:
  luma: T[H, W]
  u: T[H // 2, W // 2]
  v: T[H // 2, W // 2]
params: {kr: 0.2126, kb: 0.0722, peak: 255}
compute: |
  grey[y, x] = (luma[y, x] * (256 / (peak + 1)) - 16) * (peak / 219)
  cb[y, x] = (u[y // 2, x // 2] * (256 / (peak + 1)) - 128) * (peak / 112) where y in H, x in W
  cr[y, x] = (v[y // 2, x // 2] * (256 / (peak + 1)) - 128) * (peak / 112) where y in H, x in W
  red[y, x] = grey[y, x] + (1 - kr) * cr[y, x]
  blue[y, x] = grey[y, x] + (1 - kb) * cb[y, x]
  green[y, x] = grey[y, x] - (kr * (1 - kr) * cr[y, x] + kb * (1 - kb) * cb[y, x]) * (1 / (1 - kr - kb))
outputs: {red: T, green: T, blue: T}
sizes: {H: 1080, W: 1920}
video:
  description: Converts YUV to RGB.
  clips:
    clip: {yuv: [luma, u, v]}
  result: {rgb: [red, green, blue]}
  params:
    kr: {min: 0, max: 0.45, description: Red's share of the luma}
    kb: {min: 0, max: 0.45, description: Blue's share of the luma}
