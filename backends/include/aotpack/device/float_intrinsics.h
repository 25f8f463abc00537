// The fast approximations, and arithmetic and conversions with a stated rounding.
#pragma once

#include "math.h"
#include "platform.h"

#define AOTPACK_AP aotpack::device::ap
#define AOTPACK_FAST static AOTPACK_DEVICE_FN  // static, since glibc declares these names for the host

AOTPACK_FAST float __exp2f(float x) { return AOTPACK_AP::native_exp2(x); }
AOTPACK_FAST float __expf(float x) { return __exp2f(x * 1.442695f); }
AOTPACK_FAST float __exp10f(float x) { return __exp2f(x * 3.321928f); }
AOTPACK_FAST float __log2f(float x) { return aotpack::device::fast_log2(x); }
AOTPACK_FAST float __logf(float x) { return __log2f(x) * 0.6931472f; }
AOTPACK_FAST float __log10f(float x) { return __log2f(x) * 0.30103f; }
AOTPACK_FAST float __powf(float x, float y) { return __exp2f(y * __log2f(x)); }
AOTPACK_FAST float __fdividef(float x, float y) { return x * AOTPACK_AP::native_rcp(y); }
AOTPACK_FAST float __sinf(float x) { return aotpack::device::fast_sin(x); }
AOTPACK_FAST float __cosf(float x) { return aotpack::device::fast_cos(x); }
AOTPACK_FAST float __tanf(float x) { return __fdividef(__sinf(x), __cosf(x)); }
AOTPACK_FAST float __tanhf(float x) { return tanhf(x); }
AOTPACK_FAST void __sincosf(float x, float* sine, float* cosine) { *sine = __sinf(x), *cosine = __cosf(x); }
AOTPACK_FAST float __saturatef(float x) { return fminf(fmaxf(x, 0.f), 1.f); }
AOTPACK_FAST float fdividef(float x, float y) { return x / y; }

// An operation that names its rounding is never fused with another.
#pragma STDC FP_CONTRACT OFF

AOTPACK_DEVICE_FN float __frsqrt_rn(float x) { return float(rsqrt(double(x))); }
AOTPACK_DEVICE_FN double __fma_rn(double x, double y, double z) { return fma(x, y, z); }
AOTPACK_DEVICE_FN double __int2double_rn(int n) { return n; }
AOTPACK_DEVICE_FN double __uint2double_rn(unsigned n) { return n; }

#define AOTPACK_ARITHMETIC(letter, Real, suffix, mode)                                                         \
  AOTPACK_DEVICE_FN Real __##letter##add_##suffix(Real x, Real y) { return AOTPACK_AP::add(mode, x, y); }      \
  AOTPACK_DEVICE_FN Real __##letter##sub_##suffix(Real x, Real y) { return AOTPACK_AP::add(mode, x, -y); }     \
  AOTPACK_DEVICE_FN Real __##letter##mul_##suffix(Real x, Real y) { return AOTPACK_AP::multiply(mode, x, y); } \
  AOTPACK_DEVICE_FN Real __##letter##div_##suffix(Real x, Real y) { return AOTPACK_AP::divide(mode, x, y); }   \
  AOTPACK_DEVICE_FN Real __##letter##rcp_##suffix(Real x) { return AOTPACK_AP::divide(mode, Real(1), x); }     \
  AOTPACK_DEVICE_FN Real __##letter##sqrt_##suffix(Real x) { return AOTPACK_AP::redirect_root(mode, x, sqrt(x)); }

#define AOTPACK_TO_INTEGER(Real, name, Integer, suffix, mode)            \
  AOTPACK_DEVICE_FN Integer __##Real##2##name##_##suffix(Real x) {       \
    return AOTPACK_AP::saturate<Integer>(AOTPACK_AP::to_whole(mode, x)); \
  }
#define AOTPACK_FROM_INTEGER(Real, name, Integer, suffix, mode) \
  AOTPACK_DEVICE_FN Real __##name##2##Real##_##suffix(Integer n) { return AOTPACK_AP::from_integer<Real>(mode, n); }
#define AOTPACK_CONVERSIONS(name, Integer, suffix, mode)  \
  AOTPACK_TO_INTEGER(float, name, Integer, suffix, mode)  \
  AOTPACK_TO_INTEGER(double, name, Integer, suffix, mode) \
  AOTPACK_FROM_INTEGER(float, name, Integer, suffix, mode)

#define AOTPACK_ROUNDED(suffix, mode)                                                               \
  AOTPACK_ARITHMETIC(f, float, suffix, mode)                                                        \
  AOTPACK_ARITHMETIC(d, double, suffix, mode)                                                       \
  AOTPACK_CONVERSIONS(int, int, suffix, mode)                                                       \
  AOTPACK_CONVERSIONS(uint, unsigned, suffix, mode)                                                 \
  AOTPACK_CONVERSIONS(ll, long long, suffix, mode)                                                  \
  AOTPACK_CONVERSIONS(ull, unsigned long long, suffix, mode)                                        \
  AOTPACK_FROM_INTEGER(double, ll, long long, suffix, mode)                                         \
  AOTPACK_FROM_INTEGER(double, ull, unsigned long long, suffix, mode)                               \
  AOTPACK_DEVICE_FN float __double2float_##suffix(double x) { return AOTPACK_AP::narrow(mode, x); } \
  AOTPACK_DEVICE_FN float __fmaf_##suffix(float x, float y, float z) { return AOTPACK_AP::multiply_add(mode, x, y, z); }

AOTPACK_ROUNDED(rn, AOTPACK_AP::Rounding::nearest)
AOTPACK_ROUNDED(rz, AOTPACK_AP::Rounding::zero)
AOTPACK_ROUNDED(ru, AOTPACK_AP::Rounding::up)
AOTPACK_ROUNDED(rd, AOTPACK_AP::Rounding::down)

#pragma STDC FP_CONTRACT DEFAULT

#undef AOTPACK_ROUNDED
#undef AOTPACK_CONVERSIONS
#undef AOTPACK_FROM_INTEGER
#undef AOTPACK_TO_INTEGER
#undef AOTPACK_ARITHMETIC
#undef AOTPACK_FAST
#undef AOTPACK_AP
