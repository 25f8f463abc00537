types: {T: [uint16, float16]}
inputs:
  src: T[H, W]
params: {peak: 255, neutral: 0, which: int32, number: int64}
compute: |
  peaks[] = peak
  middles[] = neutral
  places[k] = which if k == 0 else number where k in 2
outputs: [peaks, middles, places]
video:
  params: {which: plane, number: frame}
  properties: {peaks: Peak}
