// Cooperative groups: the grid, the block, and parts of a warp.
#pragma once

#include "runtime.h"

#ifdef AOTPACK_GPU_SOURCE

namespace cooperative_groups {

namespace details {

using namespace ::aotpack::device;

enum class Kind : unsigned char { grid, block, lanes };

}  // namespace details

// Any group. The kind is a constant wherever the group's own type is known, so it costs nothing there.
class thread_group {
 public:
  AOTPACK_DEVICE_FN void sync() const {
    if (kind_ == details::Kind::grid) details::grid_barrier();
    if (kind_ == details::Kind::block) details::block_barrier();
    if (kind_ == details::Kind::lanes) __syncwarp(mask_);
  }
  AOTPACK_DEVICE_FN unsigned long long thread_rank() const { return rank_; }
  AOTPACK_DEVICE_FN unsigned long long num_threads() const { return size_; }
  AOTPACK_DEVICE_FN unsigned long long size() const { return size_; }
  AOTPACK_DEVICE_FN bool is_valid() const { return kind_ != details::Kind::grid || details::is_cooperative(); }

  // Not part of the interface: the lanes of this thread's warp that are in the group.
  AOTPACK_DEVICE_FN details::WarpMask __mask() const { return mask_; }

 protected:
  AOTPACK_DEVICE_FN thread_group(details::Kind kind, unsigned long long rank, unsigned long long size,
                                 details::WarpMask mask)
      : kind_(kind), mask_(mask), rank_(rank), size_(size) {}

 private:
  details::Kind kind_;
  details::WarpMask mask_;
  unsigned long long rank_, size_;
};

namespace details {

constexpr WarpMask whole_warp = WarpMask(~0ull >> (64 - warp_size));

// The ranks of groups within a block fit 32 bits.
class LocalGroup : public thread_group {
 public:
  AOTPACK_DEVICE_FN unsigned thread_rank() const { return thread_group::thread_rank(); }
  AOTPACK_DEVICE_FN unsigned num_threads() const { return thread_group::size(); }
  AOTPACK_DEVICE_FN unsigned size() const { return thread_group::size(); }

 protected:
  AOTPACK_DEVICE_FN LocalGroup(Kind kind, unsigned rank, unsigned size, WarpMask mask)
      : thread_group(kind, rank, size, mask) {}
};

}  // namespace details

class thread_block : public details::LocalGroup {
 public:
  AOTPACK_DEVICE_FN thread_block()
      : LocalGroup(details::Kind::block, details::thread_rank(), details::thread_count(), details::whole_warp) {}

  static AOTPACK_DEVICE_FN void sync() { details::block_barrier(); }
  static AOTPACK_DEVICE_FN unsigned thread_rank() { return details::thread_rank(); }
  static AOTPACK_DEVICE_FN unsigned num_threads() { return details::thread_count(); }
  static AOTPACK_DEVICE_FN unsigned size() { return details::thread_count(); }
  static AOTPACK_DEVICE_FN dim3 group_index() { return blockIdx; }
  static AOTPACK_DEVICE_FN dim3 thread_index() { return threadIdx; }
  static AOTPACK_DEVICE_FN dim3 dim_threads() { return blockDim; }
  static AOTPACK_DEVICE_FN dim3 group_dim() { return blockDim; }
};

// sync() needs a cooperative launch, which makes sure that all the blocks run at once.
class grid_group : public thread_group {
 public:
  AOTPACK_DEVICE_FN grid_group()
      : thread_group(details::Kind::grid, block_rank() * details::thread_count() + details::thread_rank(),
                     num_blocks() * details::thread_count(), details::whole_warp) {}

  static AOTPACK_DEVICE_FN void sync() { details::grid_barrier(); }
  static AOTPACK_DEVICE_FN unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
  static AOTPACK_DEVICE_FN unsigned long long block_rank() {
    return blockIdx.x + gridDim.x * (blockIdx.y + 1ull * gridDim.y * blockIdx.z);
  }
  static AOTPACK_DEVICE_FN dim3 block_index() { return blockIdx; }
  static AOTPACK_DEVICE_FN dim3 dim_blocks() { return gridDim; }
  static AOTPACK_DEVICE_FN dim3 group_dim() { return gridDim; }
};

AOTPACK_DEVICE_FN thread_block this_thread_block() { return {}; }

AOTPACK_DEVICE_FN grid_group this_grid() { return {}; }

template <typename Group>
AOTPACK_DEVICE_FN void sync(const Group& group) {
  group.sync();
}

template <typename Group>
AOTPACK_DEVICE_FN auto thread_rank(const Group& group) {
  return group.thread_rank();
}

template <typename Group>
AOTPACK_DEVICE_FN auto group_size(const Group& group) {
  return group.size();
}

}  // namespace cooperative_groups

#include "lane_groups.h"

#endif
