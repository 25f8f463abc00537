# A mean over 21 by 21 pixels, each weighted by how like the 7 by 7 patch around it is to the patch around this one.
types: {T: [uint8, uint16, float32]}
inputs:
  src: T[H, W]
params: {h: 10, peak: 255}
edges: clamp
compute: |
  distance[y, x, i, j] +=! (float32(src[y + p - 3, x + q - 3]) - src[y + i + p - 13, x + j + q - 13]) ** 2
    where y in H, x in W, i in 21, j in 21, p in 7, q in 7
  weight[y, x, i, j] = exp(distance[y, x, i, j] * (-1 / (7 * h * peak / 255) ** 2))
  total[y, x] +=! weight[y, x, i, j] * src[y + i - 10, x + j - 10]
  norm[y, x] +=! weight[y, x, i, j]
  dst[y, x] = total[y, x] / norm[y, x]
outputs:
  dst: T
sizes: {H: 1080, W: 1920}
video:
  description: Removes noise, with non-local means.
  params:
    h: {min: 0.1, max: 100, description: "The strength: about the noise's deviation, in 8-bit levels"}
