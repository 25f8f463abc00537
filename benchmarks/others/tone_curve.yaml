# A gather from a table, with linear interpolation.
inputs:
  src: float32[N, H, W]
  curve: float32[K]
compute: |
  at[n, y, x] = clamp(src[n, y, x], 0, 1) * (K - 1)
  low[n, y, x] = min(int32(at[n, y, x]), int32(K) - 2)
  dst[n, y, x] = curve[low[n, y, x]] + (at[n, y, x] - low[n, y, x]) * (curve[low[n, y, x] + 1] - curve[low[n, y, x]])
sizes: {N: 8, H: 2160, W: 3840, K: 1024}
