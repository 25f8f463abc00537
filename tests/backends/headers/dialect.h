// What the test kernels share.
#pragma once

#ifdef __CUDACC__
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#define KERNEL(name) extern "C" __global__ void cuda_##name
using Mask = unsigned;
#else
#include <hip/hip_cooperative_groups.h>
#define KERNEL(name) extern "C" __global__ void hip_##name
using Mask = unsigned long long;
#endif

namespace cg = cooperative_groups;

constexpr Mask everyone = ~Mask();

static __device__ inline int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

static __device__ inline int lane() { return threadIdx.x % warpSize; }

template <typename Value, int count>
static __device__ void write_row(Value* rows, const Value (&row)[count]) {
  for (int column = 0; column < count; ++column) rows[thread() * count + column] = row[column];
}
