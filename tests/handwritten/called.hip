#include <hip/hip_runtime.h>

#include "shared.h"

__device__ int offset = 7;
__device__ int cubed(int value) { return value * value * value; }

template <typename T>
__device__ T doubled(T value) {
  return value + value;
}
template __device__ float doubled(float);

__constant__ int own;
static __global__ void which(int* out) { *out = 200 + own; }

template __global__ void constant<-3>(int*);
