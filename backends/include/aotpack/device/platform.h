// Picks this pass's primitives. Everything else in this folder is the same for every device.
#pragma once

#include "qualifiers.h"

#if defined(AOTPACK_PASS_AMD)
#include "../../../hip/primitives.h"
#elif defined(AOTPACK_PASS_PTX)
#include "../../../cuda/primitives.h"
#elif defined(AOTPACK_PASS_SIM)
#include "../../../sim/primitives.h"
#else
// The host's pass reads device code, and emits none of it.
namespace aotpack::device {

__device__ unsigned thread_index(int axis);
__device__ unsigned block_index(int axis);
__device__ unsigned block_size(int axis);
__device__ unsigned grid_size(int axis);
__device__ int lane_index();

// `line` is the user's, for sim. Threads that have exited are never waited for.
__device__ void block_barrier(int line);
__device__ void grid_barrier(int line);
__device__ bool is_cooperative();

// Those that have come here together.
__device__ Lanes active_lanes(int line);
// Each of `lanes` must make the same call.
__device__ unsigned shuffle(Lanes lanes, unsigned word, int source_lane, int line);
__device__ Lanes ballot(Lanes lanes, bool vote, int line);
__device__ void sync_lanes(Lanes lanes, int line);

__device__ void fence(Scope scope);
__device__ void after_atomic();  // where sim lets other threads run
__device__ void sleep_briefly(unsigned nanoseconds);
__device__ long long cycles();
[[noreturn]] __device__ void trap();

}  // namespace aotpack::device

extern "C" __device__ int printf(const char* format, ...);
#endif

#if defined(AOTPACK_PASS_AMD) || defined(AOTPACK_PASS_PTX)
namespace aotpack::device {

// The blocks' shares add up to 2^31, so the last to arrive flips the top bit, and leaves the rest zero for next time.
AOTPACK_DEVICE_FN void grid_barrier(int line) {
  block_barrier(line);
  if ((thread_index(0) | thread_index(1) | thread_index(2)) == 0) {
    const unsigned top = 1u << 31, others = grid_size(0) * grid_size(1) * grid_size(2) - 1;
    const unsigned share = (block_index(0) | block_index(1) | block_index(2)) == 0 ? top - others : 1;
    unsigned* const counter = grid_counter();
    fence(device_scope);
    const unsigned before = __hip_atomic_fetch_add(counter, share, __ATOMIC_RELAXED, device_scope);
    while (!((__hip_atomic_load(counter, __ATOMIC_RELAXED, device_scope) ^ before) & top)) sleep_briefly(0);
    fence(device_scope);
  }
  block_barrier(line);
}

}  // namespace aotpack::device
#endif
