// The math functions for one type. No include guard: math.h includes this three times.

#define AOTPACK_AP aotpack::device::ap
#define AOTPACK_DEFINE(Result, name, parameters, ...) \
  AOTPACK_MATH Result AOTPACK_NAME(name) parameters { return __VA_ARGS__; }

#ifdef AOTPACK_WIDENING
#define AOTPACK_WIDEN(name, arguments)                                       \
  template <typename... Numbers, aotpack::device::IfWidened<Numbers...> = 0, \
            aotpack::device::OnlyIf<sizeof...(Numbers) == arguments> = 0>    \
  AOTPACK_MATH double name(Numbers... numbers) {                             \
    return name(double(numbers)...);                                         \
  }
#else
#define AOTPACK_WIDEN(name, arguments)
#endif
#define AOTPACK_UNARY(name, ...) AOTPACK_DEFINE(Real, name, (Real x), __VA_ARGS__) AOTPACK_WIDEN(name, 1)
#define AOTPACK_BINARY(name, ...) AOTPACK_DEFINE(Real, name, (Real x, Real y), __VA_ARGS__) AOTPACK_WIDEN(name, 2)
#define AOTPACK_TYPED(name) AOTPACK_UNARY(name, AOTPACK_OURS(name)(x))
#define AOTPACK_GENERIC(name) AOTPACK_UNARY(name, AOTPACK_AP::name(x))

// clang-format off
AOTPACK_GENERIC(fabs) AOTPACK_GENERIC(floor) AOTPACK_GENERIC(ceil) AOTPACK_GENERIC(trunc) AOTPACK_GENERIC(logb)
AOTPACK_TYPED(exp) AOTPACK_TYPED(exp2) AOTPACK_GENERIC(exp10) AOTPACK_GENERIC(expm1)
AOTPACK_TYPED(log2) AOTPACK_TYPED(log10) AOTPACK_GENERIC(log1p)
AOTPACK_TYPED(tan)
AOTPACK_GENERIC(asin) AOTPACK_GENERIC(acos) AOTPACK_TYPED(atan)
AOTPACK_GENERIC(sinh) AOTPACK_GENERIC(cosh) AOTPACK_TYPED(tanh)
AOTPACK_GENERIC(asinh) AOTPACK_GENERIC(acosh) AOTPACK_GENERIC(atanh)
AOTPACK_TYPED(erf) AOTPACK_GENERIC(erfc) AOTPACK_GENERIC(erfcx) AOTPACK_GENERIC(erfinv) AOTPACK_GENERIC(erfcinv)
AOTPACK_GENERIC(normcdf) AOTPACK_GENERIC(normcdfinv) AOTPACK_GENERIC(lgamma) AOTPACK_GENERIC(tgamma)

AOTPACK_UNARY(sin, sizeof x == 4 ? AOTPACK_AP::quick_sinf(x, 0) : AOTPACK_OURS(sin)(x))
AOTPACK_UNARY(cos, sizeof x == 4 ? AOTPACK_AP::quick_sinf(x, 1) : AOTPACK_OURS(cos)(x))
#ifdef AOTPACK_PASS_PTX
AOTPACK_UNARY(log, sizeof x == 4 ? AOTPACK_AP::quick_logf(x) : AOTPACK_OURS(log)(x))
AOTPACK_UNARY(rsqrt, sizeof x == 4 ? __nvvm_rsqrt_approx_f(x) : AOTPACK_OURS(rsqrt)(x))
#else
AOTPACK_TYPED(log)
AOTPACK_UNARY(rsqrt, sizeof x == 4 ? AOTPACK_AP::rsqrtf(x) : 1 / __builtin_elementwise_sqrt(x))
#endif
AOTPACK_UNARY(sqrt, __builtin_elementwise_sqrt(x))
AOTPACK_UNARY(cbrt, AOTPACK_AP::cube_root(x, Real(1)))
AOTPACK_UNARY(rcbrt, AOTPACK_AP::cube_root(x, Real(-1)))
AOTPACK_UNARY(sinpi, AOTPACK_AP::sine_of_half_turns(x, 0))
AOTPACK_UNARY(cospi, AOTPACK_AP::sine_of_half_turns(x, 1))
AOTPACK_UNARY(rint, AOTPACK_AP::round(x))
AOTPACK_UNARY(nearbyint, AOTPACK_AP::round(x))
AOTPACK_UNARY(round, AOTPACK_AP::round_half_away(x))

AOTPACK_BINARY(pow, __builtin_constant_p(y) && y == 2 ? x * x : AOTPACK_OURS(pow)(x, y))
AOTPACK_BINARY(atan2, AOTPACK_OURS(atan2)(x, y))
AOTPACK_BINARY(fmin, AOTPACK_AP::fmin(x, y))
AOTPACK_BINARY(fmax, AOTPACK_AP::fmax(x, y))
AOTPACK_BINARY(fdim, AOTPACK_AP::fdim(x, y))
AOTPACK_BINARY(fmod, AOTPACK_AP::truncated_mod(x, y))
AOTPACK_BINARY(remainder, AOTPACK_AP::remainder(x, y))
AOTPACK_BINARY(copysign, AOTPACK_AP::copysign(x, y))
AOTPACK_BINARY(nextafter, AOTPACK_AP::nextafter(x, y))
AOTPACK_BINARY(hypot, AOTPACK_AP::length<false>(x, y))
AOTPACK_BINARY(rhypot, AOTPACK_AP::length<true>(x, y))

AOTPACK_DEFINE(Real, fma, (Real x, Real y, Real z), AOTPACK_AP::fma(x, y, z)) AOTPACK_WIDEN(fma, 3)
AOTPACK_DEFINE(Real, norm3d, (Real x, Real y, Real z), AOTPACK_AP::length<false>(x, y, z))
AOTPACK_DEFINE(Real, rnorm3d, (Real x, Real y, Real z), AOTPACK_AP::length<true>(x, y, z))
AOTPACK_DEFINE(Real, norm4d, (Real x, Real y, Real z, Real w), AOTPACK_AP::length<false>(x, y, z, w))
AOTPACK_DEFINE(Real, rnorm4d, (Real x, Real y, Real z, Real w), AOTPACK_AP::length<true>(x, y, z, w))
AOTPACK_DEFINE(Real, ldexp, (Real x, int n), AOTPACK_AP::ldexp(x, n))
AOTPACK_DEFINE(Real, scalbn, (Real x, int n), AOTPACK_AP::ldexp(x, n))
AOTPACK_DEFINE(Real, scalbln, (Real x, long n), AOTPACK_AP::ldexp(x, n < -9999 ? -9999 : n > 9999 ? 9999 : int(n)))
AOTPACK_DEFINE(Real, frexp, (Real x, int* exponent), AOTPACK_AP::frexp(x, exponent))
AOTPACK_DEFINE(Real, modf, (Real x, Real* whole), AOTPACK_AP::modf(x, whole))
AOTPACK_DEFINE(Real, remquo, (Real x, Real y, int* quotient), AOTPACK_AP::remquo(x, y, quotient))
AOTPACK_DEFINE(int, ilogb, (Real x), x != x ? FP_ILOGBNAN : AOTPACK_AP::saturate<int>(logb(x)))
AOTPACK_DEFINE(long, lrint, (Real x), AOTPACK_AP::saturate<long>(rint(x)))
AOTPACK_DEFINE(long, lround, (Real x), AOTPACK_AP::saturate<long>(round(x)))
AOTPACK_DEFINE(long long, llrint, (Real x), AOTPACK_AP::saturate<long long>(rint(x)))
AOTPACK_DEFINE(long long, llround, (Real x), AOTPACK_AP::saturate<long long>(round(x)))
AOTPACK_DEFINE(void, sincos, (Real x, Real* sine, Real* cosine), void((*sine = sin(x), *cosine = cos(x))))
AOTPACK_DEFINE(void, sincospi, (Real x, Real* sine, Real* cosine), void((*sine = sinpi(x), *cosine = cospi(x))))
// clang-format on

#undef AOTPACK_GENERIC
#undef AOTPACK_TYPED
#undef AOTPACK_BINARY
#undef AOTPACK_UNARY
#undef AOTPACK_WIDEN
#undef AOTPACK_DEFINE
#undef AOTPACK_AP
#undef Real
#undef AOTPACK_OURS
#undef AOTPACK_NAME
