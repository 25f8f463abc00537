#pragma once

extern __device__ int offset;
__device__ int cubed(int value);
template <typename T>
__device__ T doubled(T value);

template <int value>
__global__ void constant(int* out) {
  *out = value;
}
