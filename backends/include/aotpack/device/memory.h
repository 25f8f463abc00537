// Loads and stores with cache hints. AMD's caches differ, so a hint is kept only where it changes what is seen.
#pragma once

#include "platform.h"

namespace aotpack::device {

// Past the first cache, which other blocks' stores don't reach. Stores always pass it.
template <typename Value>
AOTPACK_DEVICE_FN Value load_coherently(const Value* address) {
  typedef unsigned _BitInt(alignof(Value) < 4 ? 8 * alignof(Value) : 32) __attribute__((may_alias)) Piece;
  Piece pieces[sizeof(Value) / sizeof(Piece)];
  auto* from = reinterpret_cast<const volatile Piece*>(address);
#pragma unroll
  for (Piece& piece : pieces) piece = *from++;
  return __builtin_bit_cast(Value, pieces);
}

}  // namespace aotpack::device

#define AOTPACK_LOAD(name, ...)                        \
  template <typename Value>                            \
  AOTPACK_DEVICE_FN Value name(const Value* address) { \
    __VA_ARGS__;                                       \
  }
#define AOTPACK_STORE(name, ...)                                          \
  template <typename Value>                                               \
  AOTPACK_DEVICE_FN void name(Value* address, __remove_cv(Value) value) { \
    __VA_ARGS__;                                                          \
  }

AOTPACK_LOAD(__ldg, return *address)
AOTPACK_LOAD(__ldca, return *address)
AOTPACK_LOAD(__ldcs, return *address)
AOTPACK_LOAD(__ldlu, return *address)
AOTPACK_LOAD(__ldcg, return aotpack::device::load_coherently(address))
AOTPACK_LOAD(__ldcv, return aotpack::device::load_coherently(address))
AOTPACK_STORE(__stwb, *address = value)
AOTPACK_STORE(__stcs, *address = value)
AOTPACK_STORE(__stcg, *address = value)
AOTPACK_STORE(__stwt, *address = value)

#undef AOTPACK_STORE
#undef AOTPACK_LOAD
