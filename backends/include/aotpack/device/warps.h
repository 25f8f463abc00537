// Shuffles and votes. In HIP source a warp is the hardware's wave. In CUDA source it's always 32 lanes, so a 64-lane
// wave holds two, and each sees only its own half.
#pragma once

#include "platform.h"

namespace aotpack::device {

#ifdef AOTPACK_CUDA_SOURCE
constexpr int warp_size = 32;
using WarpMask = unsigned;
using GivenMask = unsigned;
#else
constexpr int warp_size = wave_size;
using WarpMask = unsigned long long;

struct GivenMask {
  WarpMask bits;

  template <typename Mask>
  AOTPACK_DEVICE_FN GivenMask(Mask mask) : bits(mask) {
#ifdef AOTPACK_DEVICE_PASS
    static_assert(8 * sizeof(Mask) >= warp_size,
                  "this mask has 32 bits, and this target's waves have 64 lanes: widen it, or name the file .cu");
#endif
  }
  AOTPACK_DEVICE_FN operator WarpMask() const { return bits; }
};
#endif

AOTPACK_DEVICE_FN int warp_lane() { return lane_index() & (warp_size - 1); }

AOTPACK_DEVICE_FN int warp_start() { return lane_index() & (wave_size - warp_size); }

AOTPACK_DEVICE_FN Lanes to_lanes(WarpMask mask) { return Lanes(mask) << warp_start(); }

AOTPACK_DEVICE_FN WarpMask to_mask(Lanes lanes) { return WarpMask(lanes >> warp_start()); }

AOTPACK_DEVICE_FN WarpMask active_mask() { return to_mask(active_lanes()); }

AOTPACK_DEVICE_FN WarpMask warp_ballot(WarpMask mask, bool vote) { return to_mask(ballot(to_lanes(mask), vote)); }

AOTPACK_DEVICE_FN WarpMask lanes_below() { return (WarpMask(1) << warp_lane()) - 1; }

template <typename Value>
struct Words {
  unsigned at[(sizeof(Value) + 3) / 4] = {};

  AOTPACK_DEVICE_FN explicit Words(const Value& value) { __builtin_memcpy(at, &value, sizeof value); }
};

template <typename Value>
AOTPACK_DEVICE_FN Value warp_shuffle(Shuffle kind, WarpMask mask, Value value, unsigned operand, int width) {
  static_assert(__is_trivially_copyable(Value), "a shuffle copies bytes");
#ifdef AOTPACK_CUDA_SOURCE
  operand &= 31;  // as NVIDIA's instruction does
#endif
  Words<Value> words(value);
#pragma unroll
  for (unsigned& word : words.at) word = shuffle(kind, to_lanes(mask), word, operand, width);
  __builtin_memcpy(static_cast<void*>(&value), words.at, sizeof value);
  return value;
}

template <typename Value>
AOTPACK_DEVICE_FN Value warp_read(WarpMask mask, Value value, int lane) {
  return warp_shuffle(Shuffle::index, mask, value, lane, warp_size);
}

// The lanes that hold the same bits as this one.
template <typename Value>
AOTPACK_DEVICE_FN WarpMask warp_match(WarpMask mask, Value value) {
  const Words<Value> own(value);
  WarpMask peers = warp_ballot(mask, true);
  for (const unsigned word : own.at) {
#ifdef AOTPACK_PASS_PTX
    peers &= __nvvm_match_any_sync_i32(mask, word);
#else
    for (WarpMask left = warp_ballot(mask, true); left;) {
      const bool same = warp_read(mask, word, __builtin_ctzll(left)) == word;
      const WarpMask group = warp_ballot(mask, same);
      if (same) peers &= group;
      left &= ~group;
    }
#endif
  }
  return peers;
}

// Every lane of the mask gets the result. `width` is that of the aligned run in which they lie.
template <int width = warp_size, typename Value, typename Combine>
AOTPACK_DEVICE_FN Value warp_reduce(WarpMask mask, Value value, Combine combine) {
  WarpMask left = warp_ballot(mask, true);
  if (__builtin_popcountll(left) == width) {
#pragma unroll
    for (int step = width / 2; step; step /= 2)
      value = combine(value, warp_shuffle(Shuffle::butterfly, mask, value, step, width));
    return value;
  }
  Value total = warp_read(mask, value, __builtin_ctzll(left));
  while (left &= left - 1) total = combine(total, warp_read(mask, value, __builtin_ctzll(left)));
  return total;
}

}  // namespace aotpack::device

constexpr int warpSize = aotpack::device::warp_size;

#define AOTPACK_MASK aotpack::device::GivenMask mask

AOTPACK_DEVICE_FN unsigned __lane_id() { return aotpack::device::warp_lane(); }
AOTPACK_DEVICE_FN aotpack::device::WarpMask __activemask() { return aotpack::device::active_mask(); }

#ifndef AOTPACK_CUDA_SOURCE  // CUDA programs define these names themselves, with inline PTX
AOTPACK_DEVICE_FN unsigned long long __lanemask_lt() { return aotpack::device::lanes_below(); }
AOTPACK_DEVICE_FN unsigned long long __lanemask_eq() { return __lanemask_lt() + 1; }
AOTPACK_DEVICE_FN unsigned long long __lanemask_gt() { return ~0ull >> (64 - warpSize) & ~(2 * __lanemask_lt() + 1); }
#endif

AOTPACK_DEVICE_FN void __syncwarp(AOTPACK_MASK = ~aotpack::device::WarpMask()) {
  aotpack::device::sync_lanes(aotpack::device::to_lanes(mask));
}

AOTPACK_DEVICE_FN aotpack::device::WarpMask __ballot_sync(AOTPACK_MASK, int vote) {
  return aotpack::device::warp_ballot(mask, vote);
}
AOTPACK_DEVICE_FN int __any_sync(AOTPACK_MASK, int vote) { return __ballot_sync(mask, vote) != 0; }
AOTPACK_DEVICE_FN int __all_sync(AOTPACK_MASK, int vote) { return __ballot_sync(mask, !vote) == 0; }
AOTPACK_DEVICE_FN int __uni_sync(AOTPACK_MASK, int vote) { return __all_sync(mask, vote) || !__any_sync(mask, vote); }

AOTPACK_DEVICE_FN aotpack::device::WarpMask __ballot(int vote) { return __ballot_sync(__activemask(), vote); }
AOTPACK_DEVICE_FN int __any(int vote) { return __any_sync(__activemask(), vote); }
AOTPACK_DEVICE_FN int __all(int vote) { return __all_sync(__activemask(), vote); }

#define AOTPACK_SHUFFLE(name, kind, Operand)                                                              \
  template <typename Value>                                                                               \
  AOTPACK_DEVICE_FN Value name##_sync(AOTPACK_MASK, Value value, Operand operand, int width = warpSize) { \
    return aotpack::device::warp_shuffle(aotpack::device::Shuffle::kind, mask, value, operand, width);    \
  }                                                                                                       \
  template <typename Value>                                                                               \
  AOTPACK_DEVICE_FN Value name(Value value, Operand operand, int width = warpSize) {                      \
    return name##_sync(__activemask(), value, operand, width);                                            \
  }

AOTPACK_SHUFFLE(__shfl, index, int)
AOTPACK_SHUFFLE(__shfl_up, up, unsigned)
AOTPACK_SHUFFLE(__shfl_down, down, unsigned)
AOTPACK_SHUFFLE(__shfl_xor, butterfly, int)

template <typename Value>
AOTPACK_DEVICE_FN aotpack::device::WarpMask __match_any_sync(AOTPACK_MASK, Value value) {
  return aotpack::device::warp_match(mask, value);
}

template <typename Value>
AOTPACK_DEVICE_FN aotpack::device::WarpMask __match_all_sync(AOTPACK_MASK, Value value, int* all_same) {
  *all_same = __match_any_sync(mask, value) == __ballot_sync(mask, true);
  return *all_same ? aotpack::device::WarpMask(mask) : 0;
}

#define AOTPACK_REDUCE(name, result)                                                                    \
  template <typename Value>                                                                             \
  AOTPACK_DEVICE_FN Value __reduce_##name##_sync(AOTPACK_MASK, Value value) {                           \
    return aotpack::device::warp_reduce(mask, value, [](Value a, Value b) -> Value { return result; }); \
  }

AOTPACK_REDUCE(add, a + b)
AOTPACK_REDUCE(min, b < a ? b : a)
AOTPACK_REDUCE(max, a < b ? b : a)
AOTPACK_REDUCE(and, (a & b))
AOTPACK_REDUCE(or, a | b)
AOTPACK_REDUCE(xor, a ^ b)

#undef AOTPACK_REDUCE
#undef AOTPACK_SHUFFLE
#undef AOTPACK_MASK
