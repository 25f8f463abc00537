// Special values, reciprocal roots, and the tools that the other families share.

namespace ap {

template <typename T>
AP_FN T infinity() {
  return T(__builtin_huge_valf());
}

template <typename T>
AP_FN T quiet_nan() {
  return T(__builtin_nanf("0"));
}

AP_FN bool isnan(float x) { return x != x; }

AP_FN bool isnan(double x) { return x != x; }

template <typename T>
struct FloatFormat {
  using Bits = int32;
  static constexpr int32 fraction_bits = 23, bias = 127;
};
template <>
struct FloatFormat<double> {
  using Bits = int64;
  static constexpr int32 fraction_bits = 52, bias = 1023;
};

// 2^n, which must be a normal number.
template <typename T>
AP_FN T power_of_two(int32 n) {
  using Format = FloatFormat<T>;
  return bit_cast<T>(typename Format::Bits(n + Format::bias) << Format::fraction_bits);
}

// c0 + c1 x + c2 x^2 + ...
template <typename T, typename... Rest>
AP_FN T polynomial([[maybe_unused]] T x, T c0, Rest... rest) {
  if constexpr (sizeof...(rest) > 0) c0 = fma(polynomial(x, rest...), x, c0);
  return c0;
}

AP_FN float rsqrtf(float x) {
  const bool subnormal = x < 0x1p-126f;
  return native_rsqrt(x * (subnormal ? 0x1p24f : 1)) * (subnormal ? 0x1p12f : 1);
}

AP_FN double rsqrt(double x) { return 1 / sqrt(x); }

}  // namespace ap
