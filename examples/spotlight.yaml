# On frei0r's own packed pixels, which need no splitting into planes. Alpha is kept.
inputs:
  src: uint8[H, W, 4]
params:
  strength: 0.7
  inverse: {dtype: bool, default: false}
compute: |
  shade[y, x] = strength * 2 * (((x + 0.5) / W - 0.5) ** 2 + ((y + 0.5) / H - 0.5) ** 2) where y in H, x in W
  dst[y, x, c] = src[y, x, c] if c == 3 else src[y, x, c] + shade[y, x] * (255 * inverse - src[y, x, c])
outputs:
  dst: uint8[H, W, 4]
sizes: {H: 1080, W: 1920}
video:
  description: Darkens the corners.
  params:
    strength: {min: 0, max: 1, description: How dark the corners get}
    inverse: {description: Fade to white instead}
