// Exponentials.

namespace ap {

// 2^n 2^f, where n is whole and 2^n is normal. So f carries overflow, underflow and NaN.
AP_FN float expf(float x) {
  const float shift = 0x1.8p23f + 127;  // adding it rounds, and leaves a biased exponent in the low bits
  const float shifted = fma(fmin(fmax(x, -87.f), 88.f), 1.442695f, shift);
  const float f = fma(x, 1.925963e-8f, fma(x, 1.442695f, shift - shifted));
  return native_exp2(f) * bit_cast<float>(bit_cast<uint32>(shifted) << 23);
}

AP_FN float exp2f(float x) {
  const bool subnormal = x < -126;
  return native_exp2(subnormal ? x + 64 : x) * (subnormal ? 0x1p-64f : 1);
}

// (e^r - 1 - r) / r^2, for |r| <= ln(2) / 2.
AP_FN float exp_seriesf(float r) {
  return polynomial(r, 0.49999988f, 0.16666518f, 0.041669656f, 0.008368965f, 0.0013744854f);
}

// (e^r - 1 - r) / r^2, for |r| <= ln(2) / 2.
AP_FN double exp_series(double r) {
  return polynomial(r, 0.5000000000000013, 0.16666666666666488, 0.0416666666665119, 0.00833333333344728,
                    0.0013888888947761694, 0.0001984126960715116, 2.480148927152954e-05, 2.7557497446585526e-06,
                    2.763149866801833e-07, 2.502802615187348e-08);
}

// e^x = 2^n e^r, where r = x - n ln(2).
template <typename T, T series(T)>
AP_FN T exp_of_wide(Wide<T> x) {
  if (!(fabs(x.hi) < T(FloatFormat<T>::bias))) return x.hi < 0 ? 0 : x.hi * infinity<T>();
  const T n = round(x.hi * T(1.4426950408889634));
  const Wide<T> r = wide_sum(fma(-n, wide_ln2<T>().hi, x.hi), fma(-n, wide_ln2<T>().lo, x.lo));
  const T near_one = 1 + (r.hi + fma(r.hi * r.hi, series(r.hi), r.lo));
  const int32 half = int32(n) >> 1;  // 2^n itself may be out of range
  return near_one * power_of_two<T>(half) * power_of_two<T>(int32(n) - half);
}

AP_FN double exp(double x) { return exp_of_wide<double, exp_series>({x, 0}); }

AP_FN double exp2(double x) { return exp_of_wide<double, exp_series>(wide_product(x, wide_ln2<double>())); }

}  // namespace ap
