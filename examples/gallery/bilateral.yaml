# A mean over a disc of radius 7, in which a pixel counts for less the further off it is, in place or in value.
types: {T: [uint8, uint16, float32]}
inputs:
  src: T[H, W]
params: {sigma_space: 3, sigma_color: 20, peak: 255}
edges: clamp
compute: |
  square[i, j] = (i - 7) ** 2 + (j - 7) ** 2 where i in 15, j in 15
  apart[i, j] = 0.5 * square[i, j] / sigma_space ** 2 if square[i, j] <= 49 else inf
  unlike[y, x, i, j] = (float32(src[y + i - 7, x + j - 7]) - src[y, x]) ** 2 where i in 15, j in 15
  weight[y, x, i, j] = exp(unlike[y, x, i, j] * (-0.5 / (sigma_color * peak / 255) ** 2) - apart[i, j])
  total[y, x] +=! weight[y, x, i, j] * src[y + i - 7, x + j - 7]
  norm[y, x] +=! weight[y, x, i, j]
  dst[y, x] = total[y, x] / norm[y, x]
outputs:
  dst: T
sizes: {H: 1080, W: 1920}
video:
  description: Smooths, and keeps edges.
  params:
    sigma_space: {min: 0.1, max: 10, description: "How far the smoothing reaches, in pixels"}
    sigma_color: {min: 0.1, max: 255, description: "How large a difference is smoothed, in 8-bit levels"}
