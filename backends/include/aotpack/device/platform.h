// Picks this pass's primitives. Everything else in this folder is the same for every device.
#pragma once

#include "qualifiers.h"

namespace aotpack::device {

// In the host's pass too. Where a program has targets of both sizes, its host code is read once for each.
constexpr int wave_size = AOTPACK_WAVE_SIZE;

// A bit for each lane of the hardware's wave.
using Lanes = unsigned long long;

// Who must see an access. The numbers are clang's.
enum Scope { block_scope = 3, device_scope = 4, system_scope = 5 };

// How a shuffle's operand names the source, in a run of `width` lanes. A lane with no source reads its own value.
enum class Shuffle { index, up, down, butterfly };

}  // namespace aotpack::device

#if defined(AOTPACK_PASS_AMD)
#include "../../../hip/primitives.h"
#elif defined(AOTPACK_PASS_PTX)
#include "../../../cuda/primitives.h"
#else
// The host's pass reads device code, and emits none of it.
namespace aotpack::device {

__device__ unsigned thread_index(int axis);
__device__ unsigned block_index(int axis);
__device__ unsigned block_size(int axis);
__device__ unsigned grid_size(int axis);
__device__ int lane_index();

// Threads that have exited are never waited for.
__device__ void block_barrier();

__device__ bool is_cooperative();
__device__ unsigned* grid_counter();

// Those that have come here together.
__device__ Lanes active_lanes();
// Each of `lanes` must make the same call.
__device__ unsigned shuffle(Shuffle kind, Lanes lanes, unsigned word, unsigned operand, int width);
__device__ Lanes ballot(Lanes lanes, bool vote);
__device__ void sync_lanes(Lanes lanes);

__device__ void fence(Scope scope);
__device__ void sleep_briefly(unsigned nanoseconds);
__device__ long long cycles();
[[noreturn]] __device__ void trap();

// The hardware's approximations.
__device__ float fast_log2(float x);
__device__ float fast_sin(float x);
__device__ float fast_cos(float x);

}  // namespace aotpack::device

extern "C" __device__ int printf(const char* format, ...);
#endif
