// CUDA's additions to the C math library, which it also gives the host. They're templates, so that a function of the
// program's own, or of the C library's, is the better match.
#pragma once

#include "../device/math_library.h"

namespace aotpack::device {

// As in <cmath>, an integer counts as a double.
template <typename Number>
using Widened = OnlyIf<__is_integral(Number), double>;

}  // namespace aotpack::device

#define AOTPACK_AP aotpack::device::ap
#define AOTPACK_DEFINE(Result, name, parameters, ...) \
  template <int = 0>                                  \
  Result name parameters {                            \
    return __VA_ARGS__;                               \
  }
#define AOTPACK_UNARY(name, ...)                         \
  AOTPACK_DEFINE(float, name, (float x), __VA_ARGS__)    \
  AOTPACK_DEFINE(float, name##f, (float x), __VA_ARGS__) \
  AOTPACK_DEFINE(double, name, (double x), __VA_ARGS__)  \
  template <typename Integer>                            \
  aotpack::device::Widened<Integer> name(Integer n) {    \
    return name(double(n));                              \
  }
#define AOTPACK_GENERIC(name) AOTPACK_UNARY(name, AOTPACK_AP::name(x))
#define AOTPACK_BOTH(Real, name, sine_of, cosine_of) \
  AOTPACK_DEFINE(void, name, (Real x, Real * sine, Real * cosine), void((*sine = sine_of(x), *cosine = cosine_of(x))))

// clang-format off
AOTPACK_GENERIC(exp10) AOTPACK_GENERIC(erfcx) AOTPACK_GENERIC(erfinv) AOTPACK_GENERIC(erfcinv)
AOTPACK_GENERIC(normcdf) AOTPACK_GENERIC(normcdfinv)
AOTPACK_UNARY(rsqrt, decltype(x)(1 / AOTPACK_AP::sqrt(double(x))))
AOTPACK_UNARY(rcbrt, AOTPACK_AP::cube_root(x, decltype(x)(-1)))
AOTPACK_UNARY(sinpi, AOTPACK_AP::sine_of_half_turns(x, 0))
AOTPACK_UNARY(cospi, AOTPACK_AP::sine_of_half_turns(x, 1))
AOTPACK_BOTH(float, sincos, __builtin_sinf, __builtin_cosf)
AOTPACK_BOTH(float, sincospi, sinpi, cospi)
AOTPACK_BOTH(float, sincospif, sinpi, cospi)
AOTPACK_BOTH(double, sincospi, sinpi, cospi)
// clang-format on

#undef AOTPACK_BOTH
#undef AOTPACK_GENERIC
#undef AOTPACK_UNARY
#undef AOTPACK_DEFINE
#undef AOTPACK_AP
