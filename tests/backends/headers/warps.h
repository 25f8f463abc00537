// Kernels for test_warps.py, compiled as both dialects. Each thread writes a row of results.
#pragma once

#include <aotpack/lock.h>

#include "dialect.h"

KERNEL(shuffles)(int* out, const int* in, int width, int operand) {
  const int value = in[thread()];
  write_row(out, {warpSize, __shfl_sync(everyone, value, operand, width),
                  __shfl_up_sync(everyone, value, operand, width), __shfl_down_sync(everyone, value, operand, width),
                  __shfl_xor_sync(everyone, value, operand, width), __shfl(value, warpSize - 1 - lane())});
}

KERNEL(reductions)(long long* out, const int* in) {
  const int value = in[thread()];
  long long down = value * (1ll << 33) + 1;
  for (int step = warpSize / 2; step; step /= 2) down += __shfl_down_sync(everyone, down, step);
  float butterfly = value;
  for (int step = warpSize / 2; step; step /= 2) butterfly += __shfl_xor_sync(everyone, butterfly, step);
  int prefix = value;
  for (int step = 1; step < warpSize; step *= 2) {
    const int earlier = __shfl_up_sync(everyone, prefix, step);
    if (lane() >= step) prefix += earlier;
  }
  write_row<long long>(out, {__shfl_sync(everyone, down, 0), int(butterfly), prefix, __reduce_add_sync(everyone, value),
                             __reduce_min_sync(everyone, value), __reduce_xor_sync(everyone, value)});
}

KERNEL(votes)(unsigned long long* out, const int* in) {
  const int value = in[thread()];
  int same;
  __match_all_sync(everyone, value > -100, &same);
  write_row<unsigned long long>(
      out, {__ballot_sync(everyone, value & 1), __ballot(value & 2), Mask(__any_sync(everyone, value == 77)),
            Mask(__all_sync(everyone, value != 77)), __match_any_sync(everyone, value & 7), Mask(same)});
}

// Each warp gives its own mask, and some of its lanes have left.
KERNEL(branches)(unsigned long long* out, const int* in) {
  const int value = in[thread()];
  const Mask odd = __ballot_sync(everyone, value & 1);
  if (!(value & 1)) return;
  const Mask high = __ballot_sync(odd, value & 2), peers = value & 2 ? high : odd & ~high;
  const int first = __shfl_sync(odd, value, __ffsll(odd) - 1);
  unsigned sum;
  if (value & 2) {
    sum = __reduce_add_sync(peers, unsigned(value));
  } else {
    sum = __reduce_max_sync(peers, unsigned(value));
  }
  write_row<unsigned long long>(out, {peers, Mask(first), sum});
}

// The updates are plain, and slow, so two holders at once would lose one.
KERNEL(locked)(int* totals, int* locks, const int* in, int bins) {
  const int value = in[thread()];
  aotpack::with_lock(&locks[value % bins], [&] {
    int* const total = totals + 2 * (value % bins);
    const int count = total[0], sum = total[1];
    __nanosleep(100);
    total[0] = count + 1;
    total[1] = sum + value;
  });
}

KERNEL(locked_in_shared)(int* totals, const int* in) {
  __shared__ unsigned lock;
  __shared__ int total;
  if (threadIdx.x == 0) lock = total = 0;
  __syncthreads();
  if (in[thread()] & 1) aotpack::with_lock(&lock, [&] { total += in[thread()]; });
  __syncthreads();
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

KERNEL(block_votes)(int* out, const int* in) {
  const int value = in[thread()];
  write_row<int>(
      out, {__syncthreads_count(value & 1), __syncthreads_or(value == 77) != 0, __syncthreads_and(value != 77) != 0});
}

KERNEL(tiles)(int* out, const int* in) {
  const int value = in[thread()];
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const cg::thread_block_tile<8> tile = cg::tiled_partition<8>(warp);
  const cg::thread_group any_kind = cg::tiled_partition(cg::this_thread_block(), 4);
  any_kind.sync();
  write_row(out, {cg::reduce(warp, value, cg::plus<int>()), cg::reduce(tile, value, cg::greater<int>()),
                  cg::exclusive_scan(tile, value), tile.shfl(value, 5), int(tile.ballot(value & 1)),
                  int(tile.meta_group_rank()), int(any_kind.thread_rank()), int(any_kind.size())});
}

KERNEL(partitions)(int* out, const int* in) {
  const int value = in[thread()];
  const auto group = cg::labeled_partition(cg::tiled_partition<32>(cg::this_thread_block()), value % 3);
  write_row(
      out, {int(group.thread_rank()), int(group.size()), group.shfl(value, group.size() - 1),
            cg::reduce(group, value, cg::plus<int>()), cg::inclusive_scan(group, value), int(group.ballot(value & 1))});
}

// Each turn reads what another block wrote in the turn before.
KERNEL(grid_turns)(int* values, int* spare, int turns) {
  const cg::grid_group grid = cg::this_grid();
  const unsigned rank = grid.thread_rank(), size = grid.size();
  for (int turn = 0; turn < turns; ++turn) {
    spare[rank] = values[(rank + blockDim.x + 1) % size] + grid.is_valid();
    grid.sync();
    values[rank] = spare[size - 1 - rank];
    grid.sync();
  }
}

KERNEL(places)(unsigned* out) {
  const dim3 block = blockDim;
  const uint3 index = threadIdx;
  unsigned* const row = out + 4 * cg::this_grid().thread_rank();
  row[0] = index.x + 100 * index.y + 10000 * threadIdx.z;
  row[1] = blockIdx.x + 100 * blockIdx.y + 10000 * blockIdx.z;
  row[2] = block.x + 100 * block.y + 10000 * block.z + 1000000 * gridDim.z;
  row[3] =
      __popcll(__ballot_sync(everyone, true) & ((Mask(1) << cg::this_thread_block().thread_rank() % warpSize) - 1));
}
