# A gather of whole rows.
inputs:
  ids: uint8[N]
  table: float16[256, C]
compute: rows[i, j] = table[ids[i], j]
outputs: {rows: float16}
sizes: {N: 131072, C: 1024}
