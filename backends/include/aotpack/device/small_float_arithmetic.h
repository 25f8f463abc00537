// The second part of small_float.h: arithmetic, comparisons and math.

#ifdef AOTPACK_NATIVE
#define AOTPACK_IN(a) __builtin_bit_cast(AOTPACK_NATIVE, a)
#define AOTPACK_PACKED(a) __builtin_bit_cast(AOTPACK_NATIVE __attribute__((ext_vector_type(2))), a)
#define AOTPACK_ARITHMETIC(name, pair_name, op)                                                                     \
  AOTPACK_FN Scalar name(Scalar a, Scalar b) { return __builtin_bit_cast(Scalar, AOTPACK_IN(a) op AOTPACK_IN(b)); } \
  AOTPACK_FN Pair pair_name(Pair a, Pair b) { return __builtin_bit_cast(Pair, AOTPACK_PACKED(a) op AOTPACK_PACKED(b)); }

AOTPACK_FN Scalar __hfma(Scalar a, Scalar b, Scalar c) {
  return __builtin_bit_cast(Scalar, __builtin_elementwise_fma(AOTPACK_IN(a), AOTPACK_IN(b), AOTPACK_IN(c)));
}
AOTPACK_FN Pair __hfma2(Pair a, Pair b, Pair c) {
  return __builtin_bit_cast(Pair, __builtin_elementwise_fma(AOTPACK_PACKED(a), AOTPACK_PACKED(b), AOTPACK_PACKED(c)));
}
#else
// A float has more than twice the bits, so a sum or product that's rounded through it comes out the same.
#define AOTPACK_IN(a) float(a)
#define AOTPACK_ARITHMETIC(name, pair_name, op) AOTPACK_BINARY(name, pair_name, float(a) op float(b))

AOTPACK_FN Scalar __hfma(Scalar a, Scalar b, Scalar c) { return AOTPACK_AP::fma_to_odd(a, b, c); }
AOTPACK_FN Pair __hfma2(Pair a, Pair b, Pair c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }
#endif

#define AOTPACK_UNARY(name, pair_name, ...)                \
  AOTPACK_FN Scalar name(Scalar a) { return __VA_ARGS__; } \
  AOTPACK_FN Pair pair_name(Pair a) { return {name(a.x), name(a.y)}; }
#define AOTPACK_BINARY(name, pair_name, ...)                         \
  AOTPACK_FN Scalar name(Scalar a, Scalar b) { return __VA_ARGS__; } \
  AOTPACK_FN Pair pair_name(Pair a, Pair b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define AOTPACK_COMPARISON(name, ...)                                                                               \
  AOTPACK_FN bool __h##name(Scalar a, Scalar b) { return __VA_ARGS__; }                                             \
  AOTPACK_FN Pair __h##name##2(Pair a, Pair b) { return {float(__h##name(a.x, b.x)), float(__h##name(a.y, b.y))}; } \
  AOTPACK_FN bool __hb##name##2(Pair a, Pair b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }

AOTPACK_UNARY(__hneg, __hneg2, AOTPACK_NAMED(__ushort_as_, )(a.__x ^ 0x8000))
AOTPACK_UNARY(__habs, __habs2, AOTPACK_NAMED(__ushort_as_, )(a.__x & 0x7fff))
AOTPACK_ARITHMETIC(__hadd, __hadd2, +)
AOTPACK_ARITHMETIC(__hsub, __hsub2, -)
AOTPACK_ARITHMETIC(__hmul, __hmul2, *)
AOTPACK_BINARY(__hdiv, __h2div, float(a) / float(b))
AOTPACK_BINARY(__hmin, __hmin2, AOTPACK_AP::fmin(float(a), float(b)))
AOTPACK_BINARY(__hmax, __hmax2, AOTPACK_AP::fmax(float(a), float(b)))

#pragma STDC FP_CONTRACT OFF
AOTPACK_ARITHMETIC(__hadd_rn, __hadd2_rn, +)
AOTPACK_ARITHMETIC(__hsub_rn, __hsub2_rn, -)
AOTPACK_ARITHMETIC(__hmul_rn, __hmul2_rn, *)
#pragma STDC FP_CONTRACT DEFAULT

AOTPACK_BINARY(__hadd_sat, __hadd2_sat, __hmin(__hmax(__hadd(a, b), 0.f), 1.f))
AOTPACK_BINARY(__hsub_sat, __hsub2_sat, __hmin(__hmax(__hsub(a, b), 0.f), 1.f))
AOTPACK_BINARY(__hmul_sat, __hmul2_sat, __hmin(__hmax(__hmul(a, b), 0.f), 1.f))

AOTPACK_COMPARISON(eq, AOTPACK_IN(a) == AOTPACK_IN(b))
AOTPACK_COMPARISON(lt, AOTPACK_IN(a) < AOTPACK_IN(b))
AOTPACK_COMPARISON(le, AOTPACK_IN(a) <= AOTPACK_IN(b))
AOTPACK_COMPARISON(gt, __hlt(b, a))
AOTPACK_COMPARISON(ge, __hle(b, a))
AOTPACK_COMPARISON(ne, __hlt(a, b) || __hlt(b, a))
AOTPACK_COMPARISON(equ, !__hne(a, b))
AOTPACK_COMPARISON(neu, !__heq(a, b))
AOTPACK_COMPARISON(ltu, !__hge(a, b))
AOTPACK_COMPARISON(leu, !__hgt(a, b))
AOTPACK_COMPARISON(gtu, !__hle(a, b))
AOTPACK_COMPARISON(geu, !__hlt(a, b))

AOTPACK_FN bool __hisnan(Scalar a) { return __hneu(a, a); }
AOTPACK_FN Pair __hisnan2(Pair a) { return __hneu2(a, a); }
AOTPACK_FN int __hisinf(Scalar a) { return (float(a) == __builtin_inff()) - (float(a) == -__builtin_inff()); }

#define AOTPACK_MATH(name, function) AOTPACK_UNARY(h##name, h2##name, AOTPACK_AP::function(float(a)))
AOTPACK_MATH(ceil, ceil)
AOTPACK_MATH(floor, floor)
AOTPACK_MATH(trunc, trunc)
AOTPACK_MATH(rint, round)
AOTPACK_MATH(sqrt, sqrtf)
AOTPACK_MATH(rsqrt, rsqrtf)
AOTPACK_MATH(exp, expf)
AOTPACK_MATH(exp2, exp2f)
AOTPACK_MATH(exp10, exp10)
AOTPACK_MATH(log, logf)
AOTPACK_MATH(log2, log2f)
AOTPACK_MATH(log10, log10f)
AOTPACK_MATH(sin, sinf)
AOTPACK_MATH(cos, cosf)
AOTPACK_MATH(tanh, tanhf)
AOTPACK_UNARY(hrcp, h2rcp, 1 / float(a))

#ifdef AOTPACK_OPERATORS
#define AOTPACK_OPERATOR(Type, op, function)                             \
  AOTPACK_FN Type operator op(Type a, Type b) { return function(a, b); } \
  AOTPACK_FN Type& operator op## = (Type & a, Type b) { return a = function(a, b); }
#define AOTPACK_RELATION(op, name)                                            \
  AOTPACK_FN bool operator op(Scalar a, Scalar b) { return __h##name(a, b); } \
  AOTPACK_FN bool operator op(Pair a, Pair b) { return __hb##name##2(a, b); }

AOTPACK_OPERATOR(Scalar, +, __hadd)
AOTPACK_OPERATOR(Scalar, -, __hsub)
AOTPACK_OPERATOR(Scalar, *, __hmul)
AOTPACK_OPERATOR(Scalar, /, __hdiv)
AOTPACK_OPERATOR(Pair, +, __hadd2)
AOTPACK_OPERATOR(Pair, -, __hsub2)
AOTPACK_OPERATOR(Pair, *, __hmul2)
AOTPACK_OPERATOR(Pair, /, __h2div)
AOTPACK_RELATION(==, eq)
AOTPACK_RELATION(!=, neu)
AOTPACK_RELATION(<, lt)
AOTPACK_RELATION(<=, le)
AOTPACK_RELATION(>, gt)
AOTPACK_RELATION(>=, ge)
AOTPACK_FN Scalar operator+(Scalar a) { return a; }
AOTPACK_FN Scalar operator-(Scalar a) { return __hneg(a); }
AOTPACK_FN Scalar& operator++(Scalar& a) { return a += 1; }
AOTPACK_FN Scalar& operator--(Scalar& a) { return a -= 1; }
AOTPACK_FN Scalar operator++(Scalar& a, int) {
  const Scalar old = a;
  return ++a, old;
}
AOTPACK_FN Scalar operator--(Scalar& a, int) {
  const Scalar old = a;
  return --a, old;
}
AOTPACK_FN Pair operator+(Pair a) { return a; }
AOTPACK_FN Pair operator-(Pair a) { return __hneg2(a); }

#undef AOTPACK_RELATION
#undef AOTPACK_OPERATOR
#undef AOTPACK_OPERATORS
#endif

#ifdef AOTPACK_GPU_SOURCE
// Templates, like the other atomics.
template <int = 0>
AOTPACK_DEVICE_FN Scalar atomicAdd(Scalar* address, Scalar value) {
  return aotpack::device::atomic_update<unsigned short>(address, [=](Scalar old) { return __hadd(old, value); });
}
template <int = 0>
AOTPACK_DEVICE_FN Pair atomicAdd(Pair* address, Pair value) {
  return aotpack::device::atomic_update<unsigned>(address, [=](Pair old) { return __hadd2(old, value); });
}
#endif

#undef AOTPACK_MATH
#undef AOTPACK_COMPARISON
#undef AOTPACK_BINARY
#undef AOTPACK_UNARY
#undef AOTPACK_ARITHMETIC
#undef AOTPACK_PACKED
#undef AOTPACK_IN
