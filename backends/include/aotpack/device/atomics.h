// Atomic operations, which order nothing else. They're templates, so that a program's own overload is the better match.
#pragma once

#include "platform.h"

namespace aotpack::device {

template <typename Value>
using AtomicNumber = OnlyIf<__is_arithmetic(Value) && sizeof(Value) >= 2, __remove_cv(Value)>;

template <typename Value>
using AtomicInteger = OnlyIf<__is_integral(Value), AtomicNumber<Value>>;

// For types that have no instruction. Returns the old value.
template <typename Bits, typename Value, typename Change>
AOTPACK_DEVICE_FN Value atomic_update(Value* address, Change change) {
  Bits* const bits = reinterpret_cast<Bits*>(address);
  for (Bits old = __hip_atomic_load(bits, __ATOMIC_RELAXED, device_scope);;) {
    const Value before = __builtin_bit_cast(Value, old);
    const Bits after = __builtin_bit_cast(Bits, change(before));
    if (__hip_atomic_compare_exchange_strong(bits, &old, after, __ATOMIC_RELAXED, __ATOMIC_RELAXED, device_scope))
      return before;
  }
}

}  // namespace aotpack::device

#define AOTPACK_ATOMIC(name, Kind, builtin, scope, ...)                                                          \
  template <typename Value>                                                                                      \
  AOTPACK_DEVICE_FN aotpack::device::Kind<Value> name(Value* address, __remove_cv(Value) value) {                \
    [[clang::atomic(__VA_ARGS__)]] { return builtin(address, value, __ATOMIC_RELAXED, aotpack::device::scope); } \
  }

// The __scoped_ builtins number the scopes the other way round.
#define AOTPACK_WRAPPING(name, builtin, scope)                                                                \
  AOTPACK_DEVICE_FN unsigned name(unsigned* address, unsigned limit) {                                        \
    return builtin(address, limit, __ATOMIC_RELAXED, aotpack::device::system_scope - aotpack::device::scope); \
  }

#define AOTPACK_ATOMICS(suffix, scope, ...)                                                             \
  AOTPACK_ATOMIC(atomicAdd##suffix, AtomicNumber, __hip_atomic_fetch_add, scope, __VA_ARGS__)           \
  AOTPACK_ATOMIC(atomicSub##suffix, AtomicNumber, __hip_atomic_fetch_sub, scope, __VA_ARGS__)           \
  AOTPACK_ATOMIC(atomicMin##suffix, AtomicNumber, __hip_atomic_fetch_min, scope, __VA_ARGS__)           \
  AOTPACK_ATOMIC(atomicMax##suffix, AtomicNumber, __hip_atomic_fetch_max, scope, __VA_ARGS__)           \
  AOTPACK_ATOMIC(atomicExch##suffix, AtomicNumber, __hip_atomic_exchange, scope, __VA_ARGS__)           \
  AOTPACK_ATOMIC(atomicAnd##suffix, AtomicInteger, __hip_atomic_fetch_and, scope, __VA_ARGS__)          \
  AOTPACK_ATOMIC(atomicOr##suffix, AtomicInteger, __hip_atomic_fetch_or, scope, __VA_ARGS__)            \
  AOTPACK_ATOMIC(atomicXor##suffix, AtomicInteger, __hip_atomic_fetch_xor, scope, __VA_ARGS__)          \
  AOTPACK_WRAPPING(atomicInc##suffix, __scoped_atomic_fetch_uinc, scope)                                \
  AOTPACK_WRAPPING(atomicDec##suffix, __scoped_atomic_fetch_udec, scope)                                \
  template <typename Value>                                                                             \
  AOTPACK_DEVICE_FN aotpack::device::AtomicNumber<Value> atomicCAS##suffix(                             \
      Value* address, __remove_cv(Value) expected, __remove_cv(Value) value) {                          \
    __hip_atomic_compare_exchange_strong(address, &expected, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED, \
                                         aotpack::device::scope);                                       \
    return expected;                                                                                    \
  }

// AMD's float instructions may flush subnormal numbers, as NVIDIA's do. On some targets they do nothing to managed or
// pinned memory, so there they give way to a loop, unless -munsafe-fp-atomics says that there's none.
#ifdef __AMDGCN_UNSAFE_FP_ATOMICS__
#define AOTPACK_MEMORY no_fine_grained_memory
#else
#define AOTPACK_MEMORY fine_grained_memory
#endif
AOTPACK_ATOMICS(, device_scope, ignore_denormal_mode, AOTPACK_MEMORY)
AOTPACK_ATOMICS(_block, block_scope, ignore_denormal_mode, AOTPACK_MEMORY)
AOTPACK_ATOMICS(_system, system_scope, fine_grained_memory, remote_memory)

#ifndef AOTPACK_CUDA_SOURCE
AOTPACK_ATOMIC(unsafeAtomicAdd, AtomicNumber, __hip_atomic_fetch_add, device_scope, ignore_denormal_mode)
AOTPACK_ATOMIC(safeAtomicAdd, AtomicNumber, __hip_atomic_fetch_add, device_scope, fine_grained_memory)
#endif

#undef AOTPACK_MEMORY
#undef AOTPACK_ATOMICS
#undef AOTPACK_WRAPPING
#undef AOTPACK_ATOMIC
