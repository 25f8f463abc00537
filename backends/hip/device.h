// AMD GPUs: the thread's place in the launch, barriers, shuffles and atomics, from clang's builtins alone.

#ifndef __global__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#endif
#define AP_BLOCK(threads, ...) __attribute__((amdgpu_flat_work_group_size(threads, threads)))
#define AP_FN __device__ inline __attribute__((always_inline))
#define AP_TABLE static __device__ const

namespace ap {

#if defined(__GFX8__) || defined(__GFX9__) || __AMDGCN_WAVEFRONT_SIZE == 64
constexpr int32 wave_size = 64;
#else
constexpr int32 wave_size = 32;
#endif

AP_FN int32 thread_id() { return __builtin_amdgcn_workitem_id_x(); }

AP_FN int32 block_id() { return __builtin_amdgcn_workgroup_id_x(); }

// Orders shared memory only. A fence on all memory would wait for prefetches, and empty RDNA's first cache.
AP_FN void barrier() {
#if __clang_major__ >= 19
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
#else
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
#endif
}

// The word held by the lane whose number is ours xor `mask`.
AP_FN uint32 exchange_word(uint32 word, int32 mask) {
  return __builtin_amdgcn_ds_bpermute((thread_id() % wave_size ^ mask) * 4, word);
}

template <typename T>
AP_FN void atomic_add(T* address, T value) {
  __hip_atomic_fetch_add(address, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

}  // namespace ap
