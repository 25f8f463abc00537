// Launching kernels, and asking about them. On the host, a kernel's address is a handle that the compiler registers.
#pragma once

#include <stddef.h>

#include "../device/vectors.h"
#include "devices.h"
#include "streams.h"

struct hipFuncAttributes {
  size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
  int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, maxDynamicSharedSizeBytes;
};

enum hipFuncAttribute {
  hipFuncAttributeMaxDynamicSharedMemorySize = 8,
  hipFuncAttributePreferredSharedMemoryCarveout = 9,
};

#define hipOccupancyDefault 0x0

extern "C" {
hipError_t hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes = 0,
                           hipStream_t stream = nullptr);
hipError_t hipLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                      size_t shared_bytes = 0, hipStream_t stream = nullptr);
hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* kernel);
hipError_t hipFuncSetAttribute(const void* kernel, hipFuncAttribute attribute, int value);
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int block_size,
                                                        size_t shared_bytes);
hipError_t hipOccupancyMaxPotentialBlockSize(int* grid_size, int* block_size, const void* kernel,
                                             size_t shared_bytes = 0, int block_size_limit = 0);

// What the compiler turns <<<>>> into: a push where it stands, then a pop and hipLaunchKernel in the kernel's stub.
hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes = 0, hipStream_t stream = nullptr);
hipError_t __hipPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, hipStream_t* stream);

// A device pass only looks these up, by the name that its language has.
hipError_t hipConfigureCall(dim3 grid, dim3 block, size_t shared_bytes = 0, hipStream_t stream = nullptr);
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes = 0, hipStream_t stream = nullptr);
#ifdef AOTPACK_PASS_PTX
// There, a launch in a lambda is checked as one from the device.
__device__ void* cudaGetParameterBuffer(size_t alignment, size_t bytes);
__device__ int cudaLaunchDevice(void* kernel, void* arguments, dim3 grid, dim3 block, unsigned shared_bytes = 0,
                                hipStream_t stream = nullptr);
#endif
}

#define HIP_KERNEL_NAME(...) __VA_ARGS__

// Through a second macro, so that HIP_KERNEL_NAME's commas stay inside the parentheses.
#define hipLaunchKernelGGL(kernel, ...) AOTPACK_LAUNCH((kernel), __VA_ARGS__)
// clang-format off
#define AOTPACK_LAUNCH(kernel, grid, block, shared_bytes, stream, ...)   \
  do {                                                                   \
    kernel<<<(grid), (block), (shared_bytes), (stream)>>>(__VA_ARGS__);  \
  } while (0)
// clang-format on

template <typename Kernel>
hipError_t hipLaunchKernel(Kernel* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes = 0,
                           hipStream_t stream = nullptr) {
  return hipLaunchKernel((const void*)kernel, grid, block, arguments, shared_bytes, stream);
}

template <typename Kernel>
hipError_t hipLaunchCooperativeKernel(Kernel* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes = 0,
                                      hipStream_t stream = nullptr) {
  return hipLaunchCooperativeKernel((const void*)kernel, grid, block, arguments, shared_bytes, stream);
}

template <typename Kernel>
hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, Kernel* kernel) {
  return hipFuncGetAttributes(attributes, (const void*)kernel);
}

template <typename Kernel>
hipError_t hipFuncSetAttribute(Kernel* kernel, hipFuncAttribute attribute, int value) {
  return hipFuncSetAttribute((const void*)kernel, attribute, value);
}

template <typename Kernel>
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel* kernel, int block_size,
                                                        size_t shared_bytes) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void*)kernel, block_size, shared_bytes);
}

template <typename Kernel>
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, Kernel* kernel, int block_size,
                                                                 size_t shared_bytes, unsigned = hipOccupancyDefault) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void*)kernel, block_size, shared_bytes);
}

template <typename Kernel>
hipError_t hipOccupancyMaxPotentialBlockSize(int* grid_size, int* block_size, Kernel* kernel, size_t shared_bytes = 0,
                                             int block_size_limit = 0) {
  return hipOccupancyMaxPotentialBlockSize(grid_size, block_size, (const void*)kernel, shared_bytes, block_size_limit);
}

// Hints, which change no result.

template <typename Kernel>
hipError_t hipFuncSetCacheConfig(Kernel*, hipFuncCache_t) {
  return hipSuccess;
}

template <typename Kernel>
hipError_t hipFuncSetSharedMemConfig(Kernel*, hipSharedMemConfig) {
  return hipSuccess;
}
