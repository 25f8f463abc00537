// Integer intrinsics, min and max, and the reinterpreting of bits.
#pragma once

#include "vectors.h"

#define AOTPACK_MIN_MAX(Result, Left, Right)                                                   \
  AOTPACK_HOST_DEVICE_FN Result min(Left a, Right b) { return (Result)b < (Result)a ? b : a; } \
  AOTPACK_HOST_DEVICE_FN Result max(Left a, Right b) { return (Result)a < (Result)b ? b : a; }
#define AOTPACK_EITHER_SIGN(Integer)                                    \
  AOTPACK_MIN_MAX(Integer, Integer, Integer)                            \
  AOTPACK_MIN_MAX(unsigned Integer, unsigned Integer, unsigned Integer) \
  AOTPACK_MIN_MAX(unsigned Integer, unsigned Integer, Integer)          \
  AOTPACK_MIN_MAX(unsigned Integer, Integer, unsigned Integer)

AOTPACK_EITHER_SIGN(int)
AOTPACK_EITHER_SIGN(long)
AOTPACK_EITHER_SIGN(long long)

#undef AOTPACK_EITHER_SIGN
#undef AOTPACK_MIN_MAX

// Templates, so that a program's own function of the name is the better match.
#define AOTPACK_PREFIXED(prefix, Integer)                            \
  template <int = 0>                                                 \
  AOTPACK_HOST_DEVICE_FN Integer prefix##min(Integer a, Integer b) { \
    return min(a, b);                                                \
  }                                                                  \
  template <int = 0>                                                 \
  AOTPACK_HOST_DEVICE_FN Integer prefix##max(Integer a, Integer b) { \
    return max(a, b);                                                \
  }

AOTPACK_PREFIXED(u, unsigned)
AOTPACK_PREFIXED(ll, long long)
AOTPACK_PREFIXED(ull, unsigned long long)

#undef AOTPACK_PREFIXED

AOTPACK_DEVICE_FN int __popc(unsigned x) { return __builtin_popcount(x); }
AOTPACK_DEVICE_FN int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
AOTPACK_DEVICE_FN int __clz(int x) { return __builtin_clzg(unsigned(x), 32); }
AOTPACK_DEVICE_FN int __clzll(long long x) { return __builtin_clzg(static_cast<unsigned long long>(x), 64); }
AOTPACK_DEVICE_FN int __ffs(int x) { return __builtin_ffs(x); }
AOTPACK_DEVICE_FN int __ffsll(long long x) { return __builtin_ffsll(x); }
AOTPACK_DEVICE_FN unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
AOTPACK_DEVICE_FN unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }

// The place of the offset-th set bit, counting from `base` upward, or downward if offset is negative.
AOTPACK_DEVICE_FN unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return mask >> base & 1 ? base : ~0u;
  const int step = offset > 0 ? 1 : -1;
  for (unsigned place = base; place < 32; place += step)
    if (mask >> place & 1 && (offset -= step) == 0) return place;
  return ~0u;
}

AOTPACK_DEVICE_FN unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
AOTPACK_DEVICE_FN int __mul24(int a, int b) {
  return unsigned(int(unsigned(a) << 8) >> 8) * unsigned(int(unsigned(b) << 8) >> 8);
}
AOTPACK_DEVICE_FN int __mulhi(int a, int b) { return static_cast<long long>(a) * b >> 32; }
AOTPACK_DEVICE_FN unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned long long>(a) * b >> 32; }
AOTPACK_DEVICE_FN long long __mul64hi(long long a, long long b) { return __int128_t(a) * b >> 64; }
AOTPACK_DEVICE_FN unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return __uint128_t(a) * b >> 64;
}

AOTPACK_DEVICE_FN int __hadd(int a, int b) { return (a & b) + ((a ^ b) >> 1); }
AOTPACK_DEVICE_FN int __rhadd(int a, int b) { return (a | b) - ((a ^ b) >> 1); }
AOTPACK_DEVICE_FN unsigned __uhadd(unsigned a, unsigned b) { return (a & b) + ((a ^ b) >> 1); }
AOTPACK_DEVICE_FN unsigned __urhadd(unsigned a, unsigned b) { return (a | b) - ((a ^ b) >> 1); }
AOTPACK_DEVICE_FN unsigned __sad(int a, int b, unsigned sum) { return unsigned(max(a, b)) - min(a, b) + sum; }
AOTPACK_DEVICE_FN unsigned __usad(unsigned a, unsigned b, unsigned sum) { return max(a, b) - min(a, b) + sum; }

namespace aotpack::device {

AOTPACK_DEVICE_FN unsigned long long joined(unsigned low, unsigned high) {
  return static_cast<unsigned long long>(high) << 32 | low;
}

}  // namespace aotpack::device

AOTPACK_DEVICE_FN unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return aotpack::device::joined(low, high) << min(shift, 32u) >> 32;
}
AOTPACK_DEVICE_FN unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return aotpack::device::joined(low, high) >> min(shift, 32u);
}
AOTPACK_DEVICE_FN unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __builtin_elementwise_fshl(high, low, shift);
}
AOTPACK_DEVICE_FN unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __builtin_elementwise_fshr(high, low, shift);
}

AOTPACK_DEVICE_FN unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
#ifdef AOTPACK_PASS_PTX
  return __nvvm_prmt(low, high, selector & 0x7777);
#else
  unsigned result = 0;
  for (int byte = 0; byte < 4; ++byte)
    result |= (aotpack::device::joined(low, high) >> 8 * (selector >> 4 * byte & 7) & 0xff) << 8 * byte;
  return result;
#endif
}

// The compiler finds the dot-product instruction in this, on the targets that have one.
AOTPACK_DEVICE_FN int __dp4a(char4 a, char4 b, int sum) {
  return unsigned(sum) + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}
AOTPACK_DEVICE_FN unsigned __dp4a(uchar4 a, uchar4 b, unsigned sum) {
  return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}
AOTPACK_DEVICE_FN int __dp4a(int a, int b, int sum) {
  return __dp4a(__builtin_bit_cast(char4, a), __builtin_bit_cast(char4, b), sum);
}
AOTPACK_DEVICE_FN unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  return __dp4a(__builtin_bit_cast(uchar4, a), __builtin_bit_cast(uchar4, b), sum);
}

AOTPACK_DEVICE_FN int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
AOTPACK_DEVICE_FN unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
AOTPACK_DEVICE_FN float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
AOTPACK_DEVICE_FN float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
AOTPACK_DEVICE_FN long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
AOTPACK_DEVICE_FN double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
AOTPACK_DEVICE_FN int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
AOTPACK_DEVICE_FN int __double2loint(double x) { return __double_as_longlong(x); }
AOTPACK_DEVICE_FN double __hiloint2double(int high, int low) {
  return __longlong_as_double(aotpack::device::joined(low, high));
}
