// Roots, approximations and float16 on the CPU, with no libm.

namespace ap {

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
