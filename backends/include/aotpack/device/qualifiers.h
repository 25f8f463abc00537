// The keywords of HIP and CUDA, and the macros by which a source tells which of the two it's being compiled as.
#pragma once

#if defined(AOTPACK_PASS_AMD) || defined(AOTPACK_PASS_PTX)
#define AOTPACK_DEVICE_PASS
#endif

#if defined(AOTPACK_DEVICE_PASS) || defined(AOTPACK_PASS_HOST)
#define AOTPACK_GPU_SOURCE  // not plain C++

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))

#if defined(AOTPACK_PASS_PTX)
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#elif defined(AOTPACK_PASS_AMD) && defined(AOTPACK_CUDA_SOURCE)
// CUDA's second argument counts the blocks on one of NVIDIA's multiprocessors, and says nothing about AMD's.
#define __launch_bounds__(threads, ...) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#elif defined(AOTPACK_PASS_AMD)
#define AOTPACK_BOUNDS(threads, waves, ...) amdgpu_flat_work_group_size(1, threads), amdgpu_waves_per_eu(waves)
#define __launch_bounds__(...) __attribute__((AOTPACK_BOUNDS(__VA_ARGS__, 1, )))
#else
#define __launch_bounds__(...)
#endif

// Clang reads both dialects as HIP. A source that serves both must see only the one it's taken for.
#ifdef AOTPACK_CUDA_SOURCE
#undef __HIP__
#undef __HIPCC__
#undef __HIP_DEVICE_COMPILE__
#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
#if defined(AOTPACK_DEVICE_PASS) && !defined(__CUDA_ARCH__)
#define __CUDA_ARCH__ 700  // the first with every intrinsic that we offer
#endif
#else
#undef __CUDA__
#undef __CUDA_ARCH__
#ifndef __HIP__
#define __HIP__ 1
#define __HIPCC__ 1
#define __HIP_MEMORY_SCOPE_SINGLETHREAD 1
#define __HIP_MEMORY_SCOPE_WAVEFRONT 2
#define __HIP_MEMORY_SCOPE_WORKGROUP 3
#define __HIP_MEMORY_SCOPE_AGENT 4
#define __HIP_MEMORY_SCOPE_SYSTEM 5
#endif
#if defined(AOTPACK_DEVICE_PASS) && !defined(__HIP_DEVICE_COMPILE__)
#define __HIP_DEVICE_COMPILE__ 1
#endif
#define __AMDGCN_WAVEFRONT_SIZE AOTPACK_WAVE_SIZE
#define __AMDGCN_WAVEFRONT_SIZE__ AOTPACK_WAVE_SIZE
#endif

#else
#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __launch_bounds__(...)
#endif

#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __grid_constant__

// Sources of both dialects may be linked together, and one's inline functions must not stand in for the other's.
#ifdef AOTPACK_CUDA_SOURCE
#define AOTPACK_INLINE __forceinline__ __attribute__((abi_tag("cuda")))
#else
#define AOTPACK_INLINE __forceinline__
#endif
#define AOTPACK_DEVICE_FN __device__ AOTPACK_INLINE
#define AOTPACK_HOST_DEVICE_FN __host__ __device__ AOTPACK_INLINE

namespace aotpack::device {

// Enough of <type_traits>, which takes long to read.
template <bool, typename Result>
struct Condition {};
template <typename Result>
struct Condition<true, Result> {
  using type = Result;
};

template <bool holds, typename Result = int>
using OnlyIf = typename Condition<holds, Result>::type;

}  // namespace aotpack::device
