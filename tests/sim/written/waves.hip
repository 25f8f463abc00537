// Lanes, waves and blocks that work together.

#include <aotpack/lock.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_runtime.h>

#define KERNEL extern "C" __global__ void

static __device__ __noinline__ int private_number() { return 100; }

__device__ int tripled(int value) { return 3 * value + private_number(); }

__device__ int vote_count(bool vote) { return __popcll(__ballot(vote)); }

// Right on RDNA. With 64 lanes, half of each wave is left out.
KERNEL sum_assuming_32_lanes(const int* in, int* sum) {
  int value = in[threadIdx.x];
  for (int step = 16; step; step /= 2) value += __shfl_down(value, step);
  if (threadIdx.x % warpSize == 0) atomicAdd(sum, value);
}

KERNEL sum_by_waves(const int* in, int* sum) {
  int value = in[threadIdx.x];
  for (int step = warpSize / 2; step; step /= 2) value += __shfl_down(value, step);
  if (threadIdx.x % warpSize == 0) atomicAdd(sum, value);
}

KERNEL sum_in_lockstep(const int* in, int* sum) {
  __shared__ int partial[2 * warpSize];
  partial[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  if (threadIdx.x >= warpSize) return;
  volatile int* shared = partial;
  for (int step = warpSize; step; step /= 2) shared[threadIdx.x] += shared[threadIdx.x + step];
  if (threadIdx.x == 0) *sum = partial[0];
}

// Each lane records who is with it at each point.
KERNEL company(unsigned long long* out) {
  const int lane = threadIdx.x;
  out += lane * 12;
  if (lane % 3 == 0) *out++ = __activemask();
  *out++ = __activemask();
  int turn = 0;
  while (turn++ < lane % 4) {
    *out++ = __activemask();
    if ((lane + turn) % 2) continue;
    *out++ = __activemask();
    if (lane % 5 == 0) break;
  }
  *out++ = __activemask();
}

KERNEL move_lanes(int* out) {
  const int lane = threadIdx.x;
  out += lane * 4;
  out[0] = __builtin_amdgcn_update_dpp(-1, lane, 0x112, 0xf, 0xf, false);  // row_shr:2
  out[1] = __builtin_amdgcn_ds_swizzle(lane, 0x101f);                      // swap runs of 4
  out[2] = __builtin_amdgcn_readlane(lane * 2, 5);
  if (lane > 6) out[3] = __builtin_amdgcn_readfirstlane(lane);
}

// The count is read and written with a chance for other lanes to come in between.
__device__ void count_slowly(volatile int* count) { *count = *count + 1; }

KERNEL count_unlocked(int* count) { count_slowly(count); }

KERNEL count_locked(int* count, int* word) {
  aotpack::with_lock(word, [=] { count_slowly(count); });
}

// Every `stride`th lane takes the lock in the usual way.
KERNEL count_spinlocked(int* count, int* lock, int stride) {
  if (threadIdx.x % stride) return;
  while (atomicCAS(lock, 0, 1) != 0) {  // spins
  }
  count_slowly(count);
  atomicExch(lock, 0);
}

// Waves of a block pass a token down.
KERNEL relay(int* out) {
  __shared__ int turn;
  if (threadIdx.x == 0) turn = blockDim.x / warpSize - 1;
  __syncthreads();
  const int wave = threadIdx.x / warpSize;
  while (*static_cast<volatile int*>(&turn) != wave) {
  }
  if (__lane_id() == 0) {
    *out = *out * 10 + wave + 1;
    atomicSub(&turn, 1);
  }
}

// Each block waits for its neighbour, keeping a number in shared memory meanwhile.
KERNEL chain(int* sums, int direction) {
  __shared__ int own;
  if (threadIdx.x == 1) own = blockIdx.x + 1;
  __syncthreads();
  const unsigned other = blockIdx.x + direction;
  int before = 0;
  while (other < gridDim.x && !(before = atomicAdd(&sums[other], 0))) {
  }
  if (threadIdx.x == 0) atomicExch(&sums[blockIdx.x], before + own);
}

// It looks like spinning, but ends by itself.
KERNEL poll_patiently(volatile int* flag, int turns) {
  int turn = 0;
  while (!*flag && turn < turns) ++turn;
  flag[1] = turn;
}

KERNEL poll_counting_in_memory(int* flag, int turns) {
  while (!*static_cast<volatile int*>(flag) && ++flag[1] < turns) {
  }
}

KERNEL rotate_grid(int* data, int rounds) {
  const auto grid = cooperative_groups::this_grid();
  extern __shared__ int held[];
  for (int round = 0; round < rounds && grid.is_valid(); ++round) {
    held[threadIdx.x] = data[(grid.thread_rank() + blockDim.x + 1) % grid.size()];
    grid.sync();
    data[grid.thread_rank()] = held[threadIdx.x];
    grid.sync();
  }
}
