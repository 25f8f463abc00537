# It knows nothing of the format's peak.
inputs:
  src: uint16[H, W]
params:
  factor: 4
  offset: {dtype: int16, default: 0}
compute: dst[y, x] = src[y, x] * factor + offset
outputs: {dst: uint16}
video:
  description: Brightens "all" planes.
  params:
    factor: {min: 0, max: 100, description: What each sample is multiplied by}
