inputs:
  src: uint8[3, H, W]
compute: dst[y, x] = 0.2126 * src[0, y, x] + 0.7152 * src[1, y, x] + 0.0722 * src[2, y, x]
outputs: {dst: uint8}
video:
  clips: {clip: {rgb: src}}
  result: {gray: dst}
