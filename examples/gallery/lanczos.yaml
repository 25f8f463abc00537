# Three lobes, stretched when shrinking. Below half the size, 12 taps hold fewer lobes: two at 1/3, and one at 1/6.
# The weights are a table, whose axis `a` is 0 for the result's rows and 1 for its columns.
types: {T: [uint8, uint16, float32]}
inputs:
  src: T[H, W]
edges: clamp
compute: |
  old[a] = H if a == 0 else W where a in 2
  new[a] = OH if a == 0 else OW where a in 2
  first[a, p] = int32(floor((p + 0.5) * old[a] / new[a] - 5.5)) where p in max(OH, OW)
  away[a, k, p] = ((2 * (first[a, p] + k) + 1) * new[a] - (2 * p + 1) * old[a]) / (2.0 * max(old[a], new[a])) where k in 12
  lobes[a] = min(3, 6.0 * new[a] / old[a])
  weight[a, k, p] = (1 if away[a, k, p] == 0 else 0 if abs(away[a, k, p]) >= lobes[a]
                     else lobes[a] * sin(pi * away[a, k, p]) * sin(pi * away[a, k, p] / lobes[a]) / (pi * away[a, k, p]) ** 2)
  norm[a, p] +=! weight[a, k, p]
  wide[y, x] +=! weight[1, k, x] * src[y, first[1, x] + k] where x in OW
  tall[y, x] +=! weight[0, k, y] * wide[first[0, y] + k, x] where y in OH
  dst[y, x] = tall[y, x] / (norm[0, y] * norm[1, x]) where y in OH, x in OW
outputs:
  dst: T[OH, OW]
sizes: {H: 1080, W: 1920, OH: 2160, OW: 3840}
video:
  description: Resizes, with Lanczos' filter.
