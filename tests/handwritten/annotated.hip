#include <hip/hip_runtime.h>
#include <stdint.h>

/* aotpack
types: {T: [uint8, float32]}
inputs:
  src: T[H, W]
params: {gain: 2, lift: 1}
outputs:
  dst: T[H, W]
sizes: {H: 37, W: 50}
threads: [W, H]
block: [16, 8]
compute: dst[y, x] = min(src[y, x] * gain + lift, 255)
*/
template <typename T>
__global__ void brighten(const T* src, T* dst, int w, int h, float gain, short lift) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < w && y < h) dst[y * w + x] = static_cast<T>(fminf(src[y * w + x] * gain + lift, 255) + (sizeof(T) == 1 ? 0.5f : 0));
}
template __global__ void brighten(const uint8_t*, uint8_t*, int, int, float, short);
template __global__ void brighten(const float*, float*, int, int, float, short);

constexpr int lanes = 2 * 32;

struct Range {
  unsigned char count;
  int bins;
};

// aotpack
// name: count
// constants: {BINS: 16}
// inputs: {values: "uint8[N]"}
// outputs: {counts: "uint32[BINS]"}
// arguments: {range: {count: N}}
// grid: min(resident, (N + 63) // 64)
// block: lanes
// shared: ANSWER * BINS
__global__ void histogram(const uint8_t* values, unsigned* counts, Range range) {
  extern __shared__ unsigned partial[];
  const int thread = threadIdx.x;
  if (thread < range.bins) partial[thread] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + thread; i < range.count; i += gridDim.x * blockDim.x)
    atomicAdd(&partial[values[i] % range.bins], 1);
  __syncthreads();
  if (thread < range.bins) atomicAdd(&counts[thread], partial[thread]);
}

/* aotpack
 * inputs:
 *   x: float32[N, 4]
 *   y: float32[N, 4]
 * outputs:
 *   sum: float32[N, 4]
 * initial: {sum: y}
 * arguments: {y: sum, a: 0.5}
 * threads: N
 */
__global__ void accumulate(float a, const float4* x, float4* y, size_t n) {
  const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = make_float4(y[i].x + a * x[i].x, y[i].y + a * x[i].y, y[i].z + a * x[i].z, y[i].w + a * x[i].w);
}
