inputs:
  luma: uint16[F, H, W]
params:
  gain: 0.5
  top: {dtype: int32, default: 1023}
compute: |
  dst[y, x] = min(luma[0, y, x] * gain, top)
  first[] = luma[0, 0, 0]
outputs: {dst: uint16, first: int32}
sizes: {F: 3, H: 4, W: 6}
video:
  description: Fades */ a clip
  clips: {clip: {gray: luma}}
  result: {gray: dst}
  bits: 10
  window: luma
  properties: {first: FirstSample}
  params:
    gain: {min: 0, max: 2.5, description: How much is kept}
    top: peak
