inputs:
  src: uint8[H, W]
  other: uint8[3, H, W]
params:
  gain: 1
  lift: int16
  full: {dtype: bool, default: false}
  matrix: 6
compute: dst[y, x] = src[y, x] * gain + lift + 100 * full
outputs: {dst: uint8}
video:
  clips: {src: src, other: other}
  window: other
  set: {_Transfer: 8, Scale: 2.0, Used: gain, _Matrix: matrix, _Range: 0}
  drop: [_Primaries, Gain]
  params:
    gain: {property: Gain, min: 0, max: 4}
    lift: {property: Lift, clip: other}
    full: {property: _Range}
