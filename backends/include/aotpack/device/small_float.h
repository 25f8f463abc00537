// A 16-bit float type, its pair, and their functions. No include guard: half.h and bfloat16.h each define the names
// below, and include this.
//
//   AOTPACK_SCALAR        the type's name, and with a 2 its pair's
//   AOTPACK_WORD          the type's name inside a conversion's, as in __float2half
//   AOTPACK_FORMAT        the type of backends/math that has the same bits
//   AOTPACK_NARROW        the function of backends/math that rounds to it
//   AOTPACK_OPERATORS     defined unless the source turns them off
//   AOTPACK_NATIVE        the compiler's type, where the device has arithmetic for it

#define AOTPACK_FN AOTPACK_HOST_DEVICE_FN
#define AOTPACK_AP aotpack::device::ap
#define AOTPACK_PASTE_NOW(a, b, c) a##b##c
#define AOTPACK_PASTE(a, b, c) AOTPACK_PASTE_NOW(a, b, c)
#define AOTPACK_NAMED(before, after) AOTPACK_PASTE(before, AOTPACK_WORD, after)
#pragma push_macro("Scalar")
#pragma push_macro("Pair")
#undef Scalar
#undef Pair
#define Scalar AOTPACK_SCALAR
#define Pair AOTPACK_PASTE(AOTPACK_SCALAR, 2, )

struct AOTPACK_PASTE(Scalar, _raw, ) {
  unsigned short x;
};

struct alignas(2) Scalar {
  unsigned short __x;

  Scalar() = default;
  AOTPACK_FN constexpr Scalar(AOTPACK_PASTE(Scalar, _raw, ) raw) : __x(raw.x) {}
  AOTPACK_FN Scalar(float x) : __x(AOTPACK_NARROW(x).bits) {}
  AOTPACK_FN Scalar(double x) : __x(AOTPACK_NARROW(x).bits) {}
  template <typename Integer, aotpack::device::OnlyIf<__is_integral(Integer)> = 0>
  AOTPACK_FN Scalar(Integer n) : Scalar(AOTPACK_AP::to_sticky_double(n)) {}

  // Reductions keep these in volatile shared memory. Templates leave the type trivially copyable.
  template <int = 0>
  AOTPACK_FN Scalar(const volatile Scalar& other) : __x(other.__x) {}
  template <int = 0>
  AOTPACK_FN void operator=(Scalar other) volatile {
    __x = other.__x;
  }
  template <int = 0>
  AOTPACK_FN Scalar& operator=(const volatile Scalar& other) {
    __x = other.__x;
    return *this;
  }
  AOTPACK_FN operator float() const volatile { return AOTPACK_AP::to_float(AOTPACK_FORMAT{__x}); }

  AOTPACK_FN operator float() const { return AOTPACK_AP::to_float(AOTPACK_FORMAT{__x}); }
  AOTPACK_FN explicit operator AOTPACK_PASTE(Scalar, _raw, )() const { return {__x}; }
};

struct alignas(4) Pair {
  Scalar x, y;

  Pair() = default;
  AOTPACK_FN constexpr Pair(Scalar x, Scalar y) : x(x), y(y) {}
};

// Bits and halves.
AOTPACK_FN unsigned short AOTPACK_NAMED(__, _as_ushort)(Scalar a) { return a.__x; }
AOTPACK_FN short AOTPACK_NAMED(__, _as_short)(Scalar a) { return a.__x; }
AOTPACK_FN Scalar AOTPACK_NAMED(__ushort_as_, )(unsigned short bits) { return __builtin_bit_cast(Scalar, bits); }
AOTPACK_FN Scalar AOTPACK_NAMED(__short_as_, )(short bits) { return __builtin_bit_cast(Scalar, bits); }
AOTPACK_FN Pair AOTPACK_NAMED(make_, 2)(Scalar x, Scalar y) { return {x, y}; }
AOTPACK_FN Pair AOTPACK_NAMED(__halves2, 2)(Scalar x, Scalar y) { return {x, y}; }
AOTPACK_FN Pair AOTPACK_PASTE(AOTPACK_NAMED(__, 2), AOTPACK_WORD, 2)(Scalar a) { return {a, a}; }
AOTPACK_FN Scalar AOTPACK_NAMED(__low2, )(Pair a) { return a.x; }
AOTPACK_FN Scalar AOTPACK_NAMED(__high2, )(Pair a) { return a.y; }
AOTPACK_FN Pair AOTPACK_NAMED(__low2, 2)(Pair a) { return {a.x, a.x}; }
AOTPACK_FN Pair AOTPACK_NAMED(__high2, 2)(Pair a) { return {a.y, a.y}; }
AOTPACK_FN Pair AOTPACK_NAMED(__lows2, 2)(Pair a, Pair b) { return {a.x, b.x}; }
AOTPACK_FN Pair AOTPACK_NAMED(__highs2, 2)(Pair a, Pair b) { return {a.y, b.y}; }
AOTPACK_FN Pair __lowhigh2highlow(Pair a) { return {a.y, a.x}; }

// Conversions.
AOTPACK_FN float AOTPACK_NAMED(__, 2float)(Scalar a) { return a; }
AOTPACK_FN Scalar AOTPACK_NAMED(__float2, )(float x) { return x; }
AOTPACK_FN Scalar AOTPACK_NAMED(__double2, )(double x) { return x; }
AOTPACK_FN float __low2float(Pair a) { return a.x; }
AOTPACK_FN float __high2float(Pair a) { return a.y; }
AOTPACK_FN float2 AOTPACK_NAMED(__, 22float2)(Pair a) { return make_float2(a.x, a.y); }
AOTPACK_FN Pair AOTPACK_NAMED(__float2, 2_rn)(float x) { return {x, x}; }
AOTPACK_FN Pair AOTPACK_NAMED(__floats2, 2_rn)(float x, float y) { return {x, y}; }
AOTPACK_FN Pair AOTPACK_NAMED(__float22, 2_rn)(float2 a) { return {a.x, a.y}; }

#define AOTPACK_INTEGER(name, Integer, suffix, mode)                             \
  AOTPACK_FN Integer AOTPACK_NAMED(__, 2##name##suffix)(Scalar a) {              \
    return AOTPACK_AP::saturate<Integer>(AOTPACK_AP::to_whole(mode, float(a)));  \
  }                                                                              \
  AOTPACK_FN Scalar AOTPACK_NAMED(__##name##2, suffix)(Integer n) {              \
    return AOTPACK_AP::narrow_to<Scalar>(mode, AOTPACK_AP::to_sticky_double(n)); \
  }
#define AOTPACK_ROUNDED(suffix, mode)                                                                           \
  AOTPACK_FN Scalar AOTPACK_NAMED(__float2, suffix)(float x) { return AOTPACK_AP::narrow_to<Scalar>(mode, x); } \
  AOTPACK_INTEGER(short, short, suffix, mode)                                                                   \
  AOTPACK_INTEGER(ushort, unsigned short, suffix, mode)                                                         \
  AOTPACK_INTEGER(int, int, suffix, mode)                                                                       \
  AOTPACK_INTEGER(uint, unsigned, suffix, mode)                                                                 \
  AOTPACK_INTEGER(ll, long long, suffix, mode)                                                                  \
  AOTPACK_INTEGER(ull, unsigned long long, suffix, mode)
AOTPACK_ROUNDED(_rn, AOTPACK_AP::Rounding::nearest)
AOTPACK_ROUNDED(_rz, AOTPACK_AP::Rounding::zero)
AOTPACK_ROUNDED(_ru, AOTPACK_AP::Rounding::up)
AOTPACK_ROUNDED(_rd, AOTPACK_AP::Rounding::down)
#undef AOTPACK_ROUNDED
#undef AOTPACK_INTEGER

#include "small_float_arithmetic.h"

#undef AOTPACK_NAMED
#undef AOTPACK_PASTE
#undef AOTPACK_PASTE_NOW
#undef AOTPACK_AP
#undef AOTPACK_FN
#undef AOTPACK_NATIVE
#undef AOTPACK_NARROW
#undef AOTPACK_FORMAT
#undef AOTPACK_WORD
#undef AOTPACK_SCALAR
#pragma pop_macro("Pair")
#pragma pop_macro("Scalar")
