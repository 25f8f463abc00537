// Logarithms and powers.

namespace ap {

AP_FN float log2f(float x) {
  const bool subnormal = x < 0x1p-126f;
  return native_log2(x * (subnormal ? 0x1p24f : 1)) - (subnormal ? 24.f : 0.f);
}

AP_FN float logf(float x) { return log2f(x) * 0.6931472f; }

// (2 atanh(s) - 2 s - 2/3 s^3) / s^5, from s^2.
AP_FN float log_seriesf(float square) { return polynomial(square, 0.40000156f, 0.2854684f, 0.23424727f); }

// (2 atanh(s) - 2 s - 2/3 s^3) / s^5, from s^2.
AP_FN double log_series(double square) {
  return polynomial(square, 0.39999999999999974, 0.2857142857144668, 0.22222222217218018, 0.18181818903897076,
                    0.1538455486183784, 0.13336386262319333, 0.1167355852602356, 0.1199856888229398);
}

// ln(2^n m) = n ln(2) + 2 atanh(s), where m is within a factor of sqrt(2) of 1, and s = (m - 1) / (m + 1).
template <typename T, T series(T)>
AP_FN Wide<T> wide_log(T x) {
  using Format = FloatFormat<T>;
  using Bits = typename Format::Bits;
  if (!(x > 0 && x < infinity<T>())) return {x == 0 ? -infinity<T>() : x > 0 ? x : quiet_nan<T>(), 0};
  const int32 boost = x < power_of_two<T>(1 - Format::bias) ? 64 : 0;
  const Bits bits = bit_cast<Bits>(x * power_of_two<T>(boost));
  const Bits n = (bits - bit_cast<Bits>(T(0.7071067811865476))) >> Format::fraction_bits;
  const T f = bit_cast<T>(bits - n * (Bits(1) << Format::fraction_bits)) - 1;

  const Wide<T> s = wide_quotient<T>({f, 0}, wide_sum<T>(2, f)), square = wide_product(s, s);
  const T near_square = square.hi + square.lo;
  const Wide<T> tail = wide_sum(wide_constant<T>(2. / 3, 0x1p-53 / 3), {near_square * series(near_square), 0});
  const Wide<T> log_m = wide_sum({2 * s.hi, 2 * s.lo}, wide_product(wide_product(s, square), tail));
  return wide_sum(wide_product(T(int32(n) - boost), wide_ln2<T>()), log_m);
}

// ln(x) times a constant, rounded once, so that whole powers of the base come out exact.
template <typename T, T series(T)>
AP_FN T scaled_log(T x, double factor_hi, double factor_lo) {
  const Wide<T> product = wide_product(wide_log<T, series>(x), wide_constant<T>(factor_hi, factor_lo));
  return fabs(product.hi) < infinity<T>() ? product.hi + product.lo : product.hi;
}

AP_FN float log10f(float x) { return scaled_log<float, log_seriesf>(x, 0.4342944819032518, 0); }

AP_FN double log(double x) { return scaled_log<double, log_series>(x, 1, 0); }

AP_FN double log2(double x) { return scaled_log<double, log_series>(x, 1.4426950408889634, 2.0355273740931033e-17); }

AP_FN double log10(double x) { return scaled_log<double, log_series>(x, 0.4342944819032518, 1.098319650216765e-17); }

// e^(y ln|x|), with C's signs and special cases.
template <typename T, T log_terms(T), T exp_terms(T)>
AP_FN T signed_power(T x, T y) {
  const T magnitude = exp_of_wide<T, exp_terms>(wide_product(y, wide_log<T, log_terms>(fabs(x))));
  if (y == 0 || x == 1 || (x == -1 && fabs(y) == infinity<T>())) return 1;
  if (trunc(y) != y) return x < 0 && x > -infinity<T>() ? quiet_nan<T>() : magnitude;
  return trunc(y / 2) != y / 2 ? copysign(magnitude, x) : magnitude;
}

AP_FN float powf(float x, float y) { return signed_power<float, log_seriesf, exp_seriesf>(x, y); }

AP_FN double pow(double x, double y) { return signed_power<double, log_series, exp_series>(x, y); }

}  // namespace ap
