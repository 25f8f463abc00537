// Float primitives for baseline x86-64, which has no fused multiply-add, no rounding instruction and here no libm.

namespace ap {

AP_FN float fabs(float x) { return bit_cast<float>(bit_cast<uint32>(x) & 0x7fffffff); }

AP_FN double fabs(double x) { return bit_cast<double>(bit_cast<uint64>(x) << 1 >> 1); }

AP_FN float copysign(float x, float sign) { return bit_cast<int32>(sign) < 0 ? -fabs(x) : fabs(x); }

AP_FN double copysign(double x, double sign) { return bit_cast<int64>(sign) < 0 ? -fabs(x) : fabs(x); }

AP_FN float fmin(float a, float b) { return b < a || a != a ? b : a; }

AP_FN double fmin(double a, double b) { return b < a || a != a ? b : a; }

AP_FN float fmax(float a, float b) { return b > a || a != a ? b : a; }

AP_FN double fmax(double a, double b) { return b > a || a != a ? b : a; }

AP_FN double round(double x) { return fabs(x) < 0x1p52 ? copysign(fabs(x) + 0x1p52 - 0x1p52, x) : x; }

AP_FN float round(float x) { return float(round(double(x))); }

AP_FN double floor(double x) { return round(x) > x ? round(x) - 1 : round(x); }

AP_FN float floor(float x) { return float(floor(double(x))); }

AP_FN double ceil(double x) { return -floor(-x); }

AP_FN float ceil(float x) { return -floor(-x); }

AP_FN double trunc(double x) { return copysign(floor(fabs(x)), x); }

AP_FN float trunc(float x) { return copysign(floor(fabs(x)), x); }

// What rounding a + b loses.
AP_FN double sum_error(double a, double b) {
  const double sum = a + b, b_part = sum - a;
  return (a - (sum - b_part)) + (b - b_part);
}

// a + b, with its last bit set if it's inexact, so that a second rounding can't mistake it for a tie.
AP_FN double sum_to_odd(double a, double b) {
  const double sum = a + b, error = sum_error(a, b);
  return fabs(error) > 0 ? bit_cast<double>((bit_cast<uint64>(sum) - ((error < 0) != (sum < 0))) | 1) : sum;
}

AP_FN float fma(float a, float b, float c) {
  const double product = double(a) * b, sum = product + c;
  return float(bit_cast<uint64>(sum) & 0xfffffff ? sum : sum_to_odd(product, c));  // a tie ends in zeros
}

// Boldo and Melquiond's emulation. Where Dekker's exact product would overflow or underflow, it rounds twice.
AP_FN double fma(double a, double b, double c) {
  const double product = a * b, a_big = a * 0x8000001, b_big = b * 0x8000001;
  const double a_hi = a_big - (a_big - a), a_lo = a - a_hi, b_hi = b_big - (b_big - b), b_lo = b - b_hi;
  const double product_error = a_hi * b_hi - product + a_hi * b_lo + a_lo * b_hi + a_lo * b_lo;
  const double fused = product + c + sum_to_odd(sum_error(product, c), product_error);
  return fabs(product) > 0x1p-960 && fused - fused == 0 ? fused : product + c;
}

#if defined(__x86_64__)
AP_FN double sqrt(double x) {
  __asm__("sqrtsd %0, %0" : "+x"(x));  // the builtin would call libm to set errno
  return x;
}
#else
extern "C" double sqrt(double x);  // MSVC has no inline assembly, but always links its C library
#endif

AP_FN float sqrtf(float x) { return float(sqrt(double(x))); }

// The native_ functions stand for a GPU's approximating instructions.
AP_FN float native_rcp(float x) { return 1 / x; }

AP_FN float native_rsqrt(float x) { return float(1 / sqrt(double(x))); }

AP_FN float native_exp2(float x) {
  if (!(fabs(x) < 160)) return x < 0 ? 0 : x * 0x1p127f;
  const double n = x + 0x1.8p52 - 0x1.8p52, r = (x - n) * 0.6931471805599453, s = r * r;
  const double even = 1 + s * (3. / 28 + s * (1. / 1680)), odd = r * (0.5 + s * (1. / 84));  // Pade's form of e^r
  return float((even + odd) / (even - odd) * bit_cast<double>(uint64(int64(n) + 1023) << 52));
}

AP_FN float native_log2(float x) {
  if (!(x > 0 && x <= 0x1.fffffep127f)) return x > 0 ? x : bit_cast<float>(x == 0 ? 0xff800000 : 0x7fc00000u);
  const int64 n = (bit_cast<int64>(double(x)) - 0x3fe6a09e667f3bcd) >> 52;
  const double m = x * bit_cast<double>(uint64(1023 - n) << 52), r = (m - 1) / (m + 1), s = r * r;
  const double atanh = r * (1 + s * (1. / 3 + s * (1. / 5 + s * (1. / 7 + s * (1. / 9 + s * (1. / 11))))));
  return float(double(n) + atanh * 2.8853900817779268);
}

AP_FN float to_float(float16 x) {
  const uint32 magnitude = x.bits & 0x7fffu;
  const uint32 bits = magnitude < 0x400 ? bit_cast<uint32>(float(magnitude) * 0x1p-24f)
                                        : (magnitude << 13) + (magnitude < 0x7c00 ? 0x38000000 : 0x70000000);
  return bit_cast<float>(bits | (x.bits & 0x8000u) << 16);
}

AP_FN float16 to_float16(float x) {
  const uint32 magnitude = bit_cast<uint32>(fabs(x));
  uint32 bits = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
  if (magnitude < 0x38800000) bits = bit_cast<uint32>(fabs(x) + 0.5f) & 0x7ff;  // subnormal: the sum does the rounding
  if (magnitude >= 0x47800000) bits = x != x ? 0x7e00 : 0x7c00;
  return {uint16(bits | (bit_cast<uint32>(x) >> 16 & 0x8000))};
}

}  // namespace ap
