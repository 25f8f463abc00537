// A thread's place in the launch, the block's barriers, fences and clocks.
#pragma once

#include "platform.h"
#include "vectors.h"

namespace aotpack::device {

template <unsigned read(int axis)>
struct Coordinates {
  __declspec(property(get = get_x)) unsigned x;
  __declspec(property(get = get_y)) unsigned y;
  __declspec(property(get = get_z)) unsigned z;

  static AOTPACK_DEVICE_FN unsigned get_x() { return read(0); }
  static AOTPACK_DEVICE_FN unsigned get_y() { return read(1); }
  static AOTPACK_DEVICE_FN unsigned get_z() { return read(2); }
  AOTPACK_DEVICE_FN operator dim3() const { return {x, y, z}; }
  AOTPACK_DEVICE_FN operator uint3() const { return {x, y, z}; }
};

AOTPACK_DEVICE_FN unsigned thread_rank() {
  return thread_index(0) + block_size(0) * (thread_index(1) + block_size(1) * thread_index(2));
}

AOTPACK_DEVICE_FN unsigned thread_count() { return block_size(0) * block_size(1) * block_size(2); }

// The blocks' shares add up to 2^31, so the last to arrive flips the top bit, and leaves the rest zero for next time.
AOTPACK_DEVICE_FN void grid_barrier() {
  block_barrier();
  if ((thread_index(0) | thread_index(1) | thread_index(2)) == 0) {
    const unsigned top = 1u << 31, others = grid_size(0) * grid_size(1) * grid_size(2) - 1;
    const unsigned share = (block_index(0) | block_index(1) | block_index(2)) == 0 ? top - others : 1;
    unsigned* const counter = grid_counter();
    fence(device_scope);
    const unsigned before = __hip_atomic_fetch_add(counter, share, __ATOMIC_RELAXED, device_scope);
    while (!((__hip_atomic_load(counter, __ATOMIC_RELAXED, device_scope) ^ before) & top)) sleep_briefly(0);
    fence(device_scope);
  }
  block_barrier();
}

}  // namespace aotpack::device

static constexpr aotpack::device::Coordinates<aotpack::device::thread_index> threadIdx{};
static constexpr aotpack::device::Coordinates<aotpack::device::block_index> blockIdx{};
static constexpr aotpack::device::Coordinates<aotpack::device::block_size> blockDim{};
static constexpr aotpack::device::Coordinates<aotpack::device::grid_size> gridDim{};

#ifdef AOTPACK_PASS_PTX  // where __syncthreads is a builtin
AOTPACK_DEVICE_FN int __syncthreads_count(int vote) { return __nvvm_bar0_popc(vote); }
AOTPACK_DEVICE_FN int __syncthreads_or(int vote) { return __nvvm_bar0_or(vote); }
AOTPACK_DEVICE_FN int __syncthreads_and(int vote) { return __nvvm_bar0_and(vote); }
#else
AOTPACK_DEVICE_FN void __syncthreads() { aotpack::device::block_barrier(); }

AOTPACK_DEVICE_FN int __syncthreads_count(int vote) {
  __shared__ int votes;
  __syncthreads();  // the last call's readers are done
  __hip_atomic_store(&votes, 0, __ATOMIC_RELAXED, aotpack::device::block_scope);
  __syncthreads();
  if (vote) __hip_atomic_fetch_add(&votes, 1, __ATOMIC_RELAXED, aotpack::device::block_scope);
  __syncthreads();
  return votes;
}

AOTPACK_DEVICE_FN int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
AOTPACK_DEVICE_FN int __syncthreads_and(int vote) { return __syncthreads_count(!vote) == 0; }
#endif

AOTPACK_DEVICE_FN void __threadfence_block() { aotpack::device::fence(aotpack::device::block_scope); }
AOTPACK_DEVICE_FN void __threadfence() { aotpack::device::fence(aotpack::device::device_scope); }
AOTPACK_DEVICE_FN void __threadfence_system() { aotpack::device::fence(aotpack::device::system_scope); }

AOTPACK_DEVICE_FN void __nanosleep(unsigned nanoseconds) { aotpack::device::sleep_briefly(nanoseconds); }
AOTPACK_DEVICE_FN long long clock64() { return aotpack::device::cycles(); }
[[noreturn]] AOTPACK_DEVICE_FN void __trap() { aotpack::device::trap(); }
