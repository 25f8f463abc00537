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

}  // namespace aotpack::device

static constexpr aotpack::device::Coordinates<aotpack::device::thread_index> threadIdx{};
static constexpr aotpack::device::Coordinates<aotpack::device::block_index> blockIdx{};
static constexpr aotpack::device::Coordinates<aotpack::device::block_size> blockDim{};
static constexpr aotpack::device::Coordinates<aotpack::device::grid_size> gridDim{};

#define AOTPACK_LINE aotpack::device::Line line = aotpack::device::Line()

#ifdef AOTPACK_PASS_PTX  // where __syncthreads is a builtin
AOTPACK_DEVICE_FN int __syncthreads_count(int vote) { return __nvvm_bar0_popc(vote); }
AOTPACK_DEVICE_FN int __syncthreads_or(int vote) { return __nvvm_bar0_or(vote); }
AOTPACK_DEVICE_FN int __syncthreads_and(int vote) { return __nvvm_bar0_and(vote); }
#else
AOTPACK_DEVICE_FN void __syncthreads(AOTPACK_LINE) { aotpack::device::block_barrier(line.number); }

AOTPACK_DEVICE_FN int __syncthreads_count(int vote, AOTPACK_LINE) {
  __shared__ int votes;
  __syncthreads(line);  // the last call's readers are done
  __hip_atomic_store(&votes, 0, __ATOMIC_RELAXED, aotpack::device::block_scope);
  __syncthreads(line);
  if (vote) __hip_atomic_fetch_add(&votes, 1, __ATOMIC_RELAXED, aotpack::device::block_scope);
  __syncthreads(line);
  return votes;
}

AOTPACK_DEVICE_FN int __syncthreads_or(int vote, AOTPACK_LINE) { return __syncthreads_count(vote, line) != 0; }
AOTPACK_DEVICE_FN int __syncthreads_and(int vote, AOTPACK_LINE) { return __syncthreads_count(!vote, line) == 0; }
#endif

AOTPACK_DEVICE_FN void __threadfence_block() { aotpack::device::fence(aotpack::device::block_scope); }
AOTPACK_DEVICE_FN void __threadfence() { aotpack::device::fence(aotpack::device::device_scope); }
AOTPACK_DEVICE_FN void __threadfence_system() { aotpack::device::fence(aotpack::device::system_scope); }

AOTPACK_DEVICE_FN void __nanosleep(unsigned nanoseconds) { aotpack::device::sleep_briefly(nanoseconds); }
AOTPACK_DEVICE_FN long long clock64() { return aotpack::device::cycles(); }
[[noreturn]] AOTPACK_DEVICE_FN void __trap() { aotpack::device::trap(); }
