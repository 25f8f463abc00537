// Kuwahara's filter: each pixel becomes the mean of whichever of the four squares at its corners varies least.
#include <hip/hip_runtime.h>

#include <cstdint>

constexpr int side = 16, max_radius = 8;

/* aotpack
types: {T: [uint8, uint16]}
inputs:
  src: T[H, W]
params:
  radius: {dtype: int32, default: 3}
outputs:
  dst: T[H, W]
sizes: {H: 1080, W: 1920}
threads: [W, H]
block: [16, 16]
initial: {dst: any}
video:
  description: Flattens detail and keeps edges, as a painting does.
  params:
    radius: {min: 1, max: 8, description: The size of the brush}
*/
template <typename T>
__global__ void kuwahara(const T* src, T* dst, int w, int h, int radius) {
  __shared__ T pixels[side + 2 * max_radius][side + 2 * max_radius];
  __shared__ uint32_t sums[side + max_radius][side + max_radius];
  __shared__ uint64_t spreads[side + max_radius][side + max_radius];
  radius = min(max(radius, 0), max_radius);  // the kernel's own launcher doesn't know the range above
  const int left = blockIdx.x * side, top = blockIdx.y * side, tx = threadIdx.x, ty = threadIdx.y;
  const uint32_t count = (radius + 1) * (radius + 1);

  for (int y = ty; y < side + 2 * radius; y += side)
    for (int x = tx; x < side + 2 * radius; x += side)
      pixels[y][x] = src[size_t(min(max(top + y - radius, 0), h - 1)) * w + min(max(left + x - radius, 0), w - 1)];
  __syncthreads();

  // A square has a pixel at each corner, so the block measures each one once.
  for (int y = ty; y < side + radius; y += side)
    for (int x = tx; x < side + radius; x += side) {
      uint32_t sum = 0;
      uint64_t squares = 0;
      for (int i = 0; i <= radius; ++i)
        for (int j = 0; j <= radius; ++j) {
          const uint32_t pixel = pixels[y + i][x + j];
          sum += pixel;
          squares += pixel * pixel;
        }
      sums[y][x] = sum;
      spreads[y][x] = count * squares - uint64_t(sum) * sum;
    }
  __syncthreads();

  int best_y = ty, best_x = tx;
  for (int corner = 1; corner < 4; ++corner) {
    const int y = ty + corner / 2 * radius, x = tx + corner % 2 * radius;
    if (spreads[y][x] < spreads[best_y][best_x]) best_y = y, best_x = x;
  }
  if (top + ty < h && left + tx < w) dst[size_t(top + ty) * w + left + tx] = (sums[best_y][best_x] + count / 2) / count;
}

template __global__ void kuwahara(const uint8_t*, uint8_t*, int, int, int);
template __global__ void kuwahara(const uint16_t*, uint16_t*, int, int, int);
