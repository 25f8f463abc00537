// Uses what called.hip defines. Both have a `which` and an `own` of their own.
#include <cooperative_groups.h>

#include "shared.h"

__constant__ int own;
static __global__ void which(int* out) { *out = 100 + own; }

__global__ void across(int* out) { out[threadIdx.x] = cubed(threadIdx.x) + doubled(0.5f * offset); }

template __global__ void constant<-3>(int*);

// Each block reads what the next one wrote.
__global__ void rotate(int* written, int* read) {
  if (threadIdx.x == 0) written[blockIdx.x] = blockIdx.x * blockIdx.x;
  cooperative_groups::this_grid().sync();
  if (threadIdx.x == 0) read[blockIdx.x] = written[(blockIdx.x + 1) % gridDim.x];
}

/* aotpack
inputs: {values: "int32[N]"}
outputs: {centred: "int32[N]", total: "int32[]"}
initial: {total: 0}
grid: min(resident, (N + 63) // 64)
block: 64
cooperative: true
compute: |
  total[] +=! values[i]
  centred[i] = values[i] * int32(N) - total[]
sizes: {N: 5000}
*/
__global__ void centre(const int* values, int* centred, int* total, int n) {
  const int first = blockIdx.x * blockDim.x + threadIdx.x, step = gridDim.x * blockDim.x;
  for (int i = first; i < n; i += step) atomicAdd(total, values[i]);
  cooperative_groups::this_grid().sync();
  for (int i = first; i < n; i += step) centred[i] = values[i] * n - *total;
}

__global__ void multiply_add(float a, float b, float c, float* out) { *out = a * b + c; }
