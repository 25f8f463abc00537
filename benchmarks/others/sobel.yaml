inputs:
  src: float32[N, H, W]
constants:
  slope: [[-1.0, 0.0, 1.0], [-2.0, 0.0, 2.0], [-1.0, 0.0, 1.0]]
edges: clamp
compute: |
  across[n, y, x] +=! src[n, y + i - 1, x + j - 1] * slope[i, j] where y in H, x in W
  down[n, y, x] +=! src[n, y + i - 1, x + j - 1] * slope[j, i] where y in H, x in W
  dst[n, y, x] = sqrt(across[n, y, x] ** 2 + down[n, y, x] ** 2)
sizes: {N: 8, H: 2160, W: 3840}
