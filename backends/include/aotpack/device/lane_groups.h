// The cooperative groups that lie within one warp. Their members' numbers are ranks, and so are their masks' bits.
#pragma once

namespace cooperative_groups {

namespace details {

class LaneGroup : public LocalGroup {
 public:
  AOTPACK_DEVICE_FN void sync() const { __syncwarp(__mask()); }
  AOTPACK_DEVICE_FN int any(int vote) const { return __any_sync(__mask(), vote); }
  AOTPACK_DEVICE_FN int all(int vote) const { return __all_sync(__mask(), vote); }
  AOTPACK_DEVICE_FN unsigned meta_group_rank() const { return place_; }
  AOTPACK_DEVICE_FN unsigned meta_group_size() const { return siblings_; }

 protected:
  AOTPACK_DEVICE_FN LaneGroup(WarpMask mask, unsigned rank, unsigned size, unsigned place, unsigned siblings)
      : LocalGroup(Kind::lanes, rank, size, mask), place_(place), siblings_(siblings) {}

 private:
  unsigned place_, siblings_;
};

// The aligned run of `width` lanes that this thread is in.
AOTPACK_DEVICE_FN WarpMask run_of_lanes(unsigned width) {
  return whole_warp >> (warp_size - width) << (warp_lane() & ~(width - 1));
}

}  // namespace details

template <unsigned width, typename Parent = void>
class thread_block_tile;

template <unsigned width>
class thread_block_tile<width, void> : public details::LaneGroup {
#ifdef AOTPACK_DEVICE_PASS
  static_assert(width <= warpSize, "aotpack's headers don't offer tiles that are larger than a warp");
#endif
  static_assert(width && !(width & (width - 1)), "a tile's size must be a power of two");

 public:
  // Not part of the interface: use tiled_partition.
  AOTPACK_DEVICE_FN thread_block_tile(unsigned parent_rank, unsigned parent_size)
      : LaneGroup(details::run_of_lanes(width), parent_rank % width, width, parent_rank / width,
                  (parent_size + width - 1) / width) {}

  static AOTPACK_DEVICE_FN unsigned thread_rank() { return details::warp_lane() % width; }
  static AOTPACK_DEVICE_FN constexpr unsigned num_threads() { return width; }
  static AOTPACK_DEVICE_FN constexpr unsigned size() { return width; }

  template <typename Value>
  AOTPACK_DEVICE_FN Value shfl(Value value, int rank) const {
    return __shfl_sync(__mask(), value, rank, width);
  }
  template <typename Value>
  AOTPACK_DEVICE_FN Value shfl_up(Value value, unsigned distance) const {
    return __shfl_up_sync(__mask(), value, distance, width);
  }
  template <typename Value>
  AOTPACK_DEVICE_FN Value shfl_down(Value value, unsigned distance) const {
    return __shfl_down_sync(__mask(), value, distance, width);
  }
  template <typename Value>
  AOTPACK_DEVICE_FN Value shfl_xor(Value value, unsigned bits) const {
    return __shfl_xor_sync(__mask(), value, bits, width);
  }

  AOTPACK_DEVICE_FN details::WarpMask ballot(int vote) const { return by_rank(__ballot_sync(__mask(), vote)); }
  template <typename Value>
  AOTPACK_DEVICE_FN details::WarpMask match_any(Value value) const {
    return by_rank(__match_any_sync(__mask(), value));
  }
  template <typename Value>
  AOTPACK_DEVICE_FN details::WarpMask match_all(Value value, int& all_same) const {
    return by_rank(__match_all_sync(__mask(), value, &all_same));
  }

 private:
  static AOTPACK_DEVICE_FN details::WarpMask by_rank(details::WarpMask lanes) {
    return lanes >> (details::warp_lane() & ~(width - 1));
  }
};

template <unsigned width, typename Parent>
class thread_block_tile : public thread_block_tile<width, void> {
 public:
  AOTPACK_DEVICE_FN thread_block_tile(unsigned parent_rank, unsigned parent_size)
      : thread_block_tile<width, void>(parent_rank, parent_size) {}
};

class coalesced_group : public details::LaneGroup {
 public:
  // Not part of the interface: use coalesced_threads or a partition.
  AOTPACK_DEVICE_FN explicit coalesced_group(details::WarpMask mask, unsigned place = 0, unsigned siblings = 1)
      : LaneGroup(mask, __popcll(mask & details::lanes_below()), __popcll(mask), place, siblings) {}

  template <typename Value>
  AOTPACK_DEVICE_FN Value shfl(Value value, unsigned rank) const {
    details::WarpMask from = __mask();
    for (unsigned skipped = 0; skipped < rank % size(); ++skipped) from &= from - 1;
    return details::warp_read(__mask(), value, __builtin_ctzll(from));
  }
  template <typename Value>
  AOTPACK_DEVICE_FN Value shfl_up(Value value, unsigned distance) const {
    return shfl(value, distance <= thread_rank() ? thread_rank() - distance : thread_rank());
  }
  template <typename Value>
  AOTPACK_DEVICE_FN Value shfl_down(Value value, unsigned distance) const {
    return shfl(value, distance < size() - thread_rank() ? thread_rank() + distance : thread_rank());
  }

  AOTPACK_DEVICE_FN details::WarpMask ballot(int vote) const { return by_rank(__ballot_sync(__mask(), vote)); }
  template <typename Value>
  AOTPACK_DEVICE_FN details::WarpMask match_any(Value value) const {
    return by_rank(__match_any_sync(__mask(), value));
  }
  template <typename Value>
  AOTPACK_DEVICE_FN details::WarpMask match_all(Value value, int& all_same) const {
    return by_rank(__match_all_sync(__mask(), value, &all_same));
  }

 private:
  AOTPACK_DEVICE_FN details::WarpMask by_rank(details::WarpMask lanes) const {
    details::WarpMask ranks = 0, rank_bit = 1;
    for (details::WarpMask left = __mask(); left; left &= left - 1, rank_bit <<= 1)
      if (lanes & left & -left) ranks |= rank_bit;
    return ranks;
  }
};

AOTPACK_DEVICE_FN coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }

AOTPACK_DEVICE_FN thread_block_tile<1> this_thread() { return {0, 1}; }

template <unsigned width, typename Parent>
AOTPACK_DEVICE_FN thread_block_tile<width, Parent> tiled_partition(const Parent& parent) {
  static_assert(!__is_same(Parent, coalesced_group), "a coalesced group takes tiled_partition(group, size)");
  return {unsigned(parent.thread_rank()), unsigned(parent.size())};
}

// `width` is a power of two, and at most a warp.
AOTPACK_DEVICE_FN coalesced_group tiled_partition(const thread_group& parent, unsigned width) {
  const unsigned place = parent.thread_rank() / width, siblings = (parent.size() + width - 1) / width;
  return coalesced_group(__match_any_sync(parent.__mask(), place), place, siblings);
}

template <typename Label>
AOTPACK_DEVICE_FN coalesced_group labeled_partition(const details::LaneGroup& parent, Label label) {
  const details::WarpMask peers = __match_any_sync(parent.__mask(), label), first = peers & -peers;
  const details::WarpMask leaders = __ballot_sync(parent.__mask(), !(peers & details::lanes_below()));
  return coalesced_group(peers, __popcll(leaders & (first - 1)), __popcll(leaders));
}

AOTPACK_DEVICE_FN coalesced_group binary_partition(const details::LaneGroup& parent, bool side) {
  const details::WarpMask ayes = __ballot_sync(parent.__mask(), side), noes = __ballot_sync(parent.__mask(), !side);
  return coalesced_group(side ? ayes : noes, side, 2);
}

#define AOTPACK_COMBINER(name, result)                                            \
  template <typename Value>                                                       \
  struct name {                                                                   \
    AOTPACK_DEVICE_FN Value operator()(Value a, Value b) const { return result; } \
  };
AOTPACK_COMBINER(plus, a + b)
AOTPACK_COMBINER(less, b < a ? b : a)
AOTPACK_COMBINER(greater, a < b ? b : a)
AOTPACK_COMBINER(bit_and, (a & b))
AOTPACK_COMBINER(bit_or, a | b)
AOTPACK_COMBINER(bit_xor, a ^ b)
#undef AOTPACK_COMBINER

template <unsigned width, typename Value, typename Combine>
AOTPACK_DEVICE_FN Value reduce(const thread_block_tile<width>& tile, Value value, Combine combine) {
  return details::warp_reduce<width>(tile.__mask(), value, combine);
}

template <typename Value, typename Combine>
AOTPACK_DEVICE_FN Value reduce(const coalesced_group& group, Value value, Combine combine) {
  return details::warp_reduce(group.__mask(), value, combine);
}

template <typename Group, typename Value, typename Combine = plus<Value>>
AOTPACK_DEVICE_FN Value inclusive_scan(const Group& group, Value value, Combine combine = {}) {
  for (unsigned distance = 1; distance < group.size(); distance *= 2) {
    const Value earlier = group.shfl_up(value, distance);
    if (distance <= group.thread_rank()) value = combine(earlier, value);
  }
  return value;
}

template <typename Group, typename Value, typename Combine = plus<Value>>
AOTPACK_DEVICE_FN Value exclusive_scan(const Group& group, Value value, Combine combine = {}) {
  const Value earlier = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() ? earlier : Value();
}

}  // namespace cooperative_groups
