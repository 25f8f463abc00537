// The C math library as __device__ overloads, with CUDA's additions. docs/math.md has their accuracy.
#pragma once

#include "math_library.h"

namespace aotpack::device {

// C++ takes integers, and a mixture of types, as doubles.
template <typename... Numbers>
using IfWidened = OnlyIf<(__is_arithmetic(Numbers) && ...) && !(__is_same(Numbers, float) && ...) &&
                         !(__is_same(Numbers, double) && ...)>;

}  // namespace aotpack::device

#define AOTPACK_MATH static AOTPACK_DEVICE_FN

#pragma push_macro("Real")
#undef Real

// Each function is defined three times: as sin and as sinf for float, and as sin for double.
#define Real float
#define AOTPACK_NAME(name) name
#define AOTPACK_OURS(name) aotpack::device::ap::name##f
#include "math_functions.h"
#define Real float
#define AOTPACK_NAME(name) name##f
#define AOTPACK_OURS(name) aotpack::device::ap::name##f
#include "math_functions.h"
#define Real double
#define AOTPACK_NAME(name) name
#define AOTPACK_OURS(name) aotpack::device::ap::name
#define AOTPACK_WIDENING
#include "math_functions.h"
#undef AOTPACK_WIDENING
#pragma pop_macro("Real")

AOTPACK_MATH float pow(float x, int n) { return pow(x, float(n)); }
template <typename Integer, aotpack::device::IfWidened<Integer> = 0>
AOTPACK_MATH double ldexp(Integer x, int n) {
  return ldexp(double(x), n);
}
AOTPACK_MATH float nanf(const char*) { return __builtin_nanf(""); }
AOTPACK_MATH double nan(const char*) { return __builtin_nan(""); }

#define AOTPACK_CLASSIFY(Real)                                                             \
  AOTPACK_MATH Real abs(Real x) { return fabs(x); }                                        \
  AOTPACK_MATH bool isnan(Real x) { return x != x; }                                       \
  AOTPACK_MATH bool isinf(Real x) { return __builtin_isinf(x); }                           \
  AOTPACK_MATH bool isfinite(Real x) { return __builtin_isfinite(x); }                     \
  AOTPACK_MATH bool isnormal(Real x) { return __builtin_isnormal(x); }                     \
  AOTPACK_MATH bool signbit(Real x) { return aotpack::device::ap::sign_bit(x); }           \
  AOTPACK_MATH bool isunordered(Real x, Real y) { return x != x || y != y; }               \
  AOTPACK_MATH bool isless(Real x, Real y) { return x < y; }                               \
  AOTPACK_MATH bool islessequal(Real x, Real y) { return x <= y; }                         \
  AOTPACK_MATH bool isgreater(Real x, Real y) { return x > y; }                            \
  AOTPACK_MATH bool isgreaterequal(Real x, Real y) { return x >= y; }                      \
  AOTPACK_MATH bool islessgreater(Real x, Real y) { return x < y || x > y; }               \
  AOTPACK_MATH int fpclassify(Real x) {                                                    \
    return __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x); \
  }
AOTPACK_CLASSIFY(float)
AOTPACK_CLASSIFY(double)
#undef AOTPACK_CLASSIFY
#undef AOTPACK_MATH

#define AOTPACK_MIN_MAX(Result, Left, Right)                                                                     \
  AOTPACK_HOST_DEVICE_FN Result min(Left a, Right b) { return aotpack::device::ap::fmin(Result(a), Result(b)); } \
  AOTPACK_HOST_DEVICE_FN Result max(Left a, Right b) { return aotpack::device::ap::fmax(Result(a), Result(b)); }
AOTPACK_MIN_MAX(float, float, float)
AOTPACK_MIN_MAX(double, double, double)
AOTPACK_MIN_MAX(double, float, double)
AOTPACK_MIN_MAX(double, double, float)
#undef AOTPACK_MIN_MAX
