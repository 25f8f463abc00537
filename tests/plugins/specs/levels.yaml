types: {T: [uint8, uint16, float32]}
inputs:
  src: T[H, W]
params: {low: 0, high: 0, span: 0, red: -1, blue: -1, right: 0, down: 0}
compute: |
  levels[k] = low if k == 0 else high if k == 1 else span where k in 3
  shares[k] = red if k == 0 else blue where k in 2
  siting[k] = right if k == 0 else down where k in 2
outputs: [levels, shares, siting]
video:
  params: {low: black, high: white, span: chroma_span, red: kr, blue: {from: kb}, right: siting_x, down: siting_y}
