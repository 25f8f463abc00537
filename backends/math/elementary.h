// The elementary functions that C has and the language lacks, each written once for both types.

namespace ap {

AP_FN float root(float x) { return sqrtf(x); }

AP_FN double root(double x) { return sqrt(x); }

AP_FN float exponential(Wide<float> x) { return exp_of_wide<float, exp_seriesf>(x); }

AP_FN double exponential(Wide<double> x) { return exp_of_wide<double, exp_series>(x); }

AP_FN Wide<float> logarithm(float x) { return wide_log<float, log_seriesf>(x); }

AP_FN Wide<double> logarithm(double x) { return wide_log<double, log_series>(x); }

AP_FN float angle_of(float y, float x) { return atan2f(y, x); }

AP_FN double angle_of(double y, double x) { return atan2(y, x); }

// Exact, whichever is the larger.
template <typename T>
AP_FN Wide<T> any_sum(T a, T b) {
  const T sum = a + b, b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

template <typename T>
AP_FN Wide<T> any_sum(Wide<T> a, Wide<T> b) {
  const Wide<T> head = any_sum(a.hi, b.hi);
  return {head.hi, head.lo + (a.lo + b.lo)};
}

template <typename T>
AP_FN Wide<T> negated(Wide<T> x) {
  return {-x.hi, -x.lo};
}

template <typename T>
AP_FN T narrowed(Wide<T> x) {
  return is_finite(x.hi) ? x.hi + x.lo : x.hi;
}

template <typename T>
AP_FN Wide<T> logarithm(Wide<T> x) {
  const Wide<T> head = logarithm(x.hi);
  return {head.hi, head.lo + x.lo / x.hi};
}

template <typename T>
AP_FN T log1p(T x) {
  return x == 0 ? x : narrowed(logarithm(any_sum(T(1), x)));
}

// 2^n (e^r - 1) + (2^n - 1), where r = x - n ln(2).
template <typename T>
AP_FN T expm1(T x) {
  if (!(fabs(x) < 40)) return exponential(Wide<T>{x, 0}) - 1;
  const T n = round(x * T(1.4426950408889634)), scale = power_of_two<T>(int32(n));
  const Wide<T> r = wide_sum(fma(-n, wide_ln2<T>().hi, x), -n * wide_ln2<T>().lo);
  const T series = sizeof(T) == 4 ? exp_seriesf(float(r.hi)) : T(exp_series(r.hi));
  const Wide<T> head = any_sum(scale - 1, scale * r.hi);
  return copysign(fma(scale, fma(r.hi * r.hi, series, r.lo), head.lo) + head.hi, x);
}

template <typename T>
AP_FN T exp10(T x) {
  return exponential(wide_product(x, wide_constant<T>(2.302585092994046, -2.1707562233822494e-16)));
}

// x^(sign / 3).
template <typename T>
AP_FN T cube_root(T x, T sign) {
  const Wide<T> third = wide_constant<T>(sign / 3., sign * 0x1p-54 / 3);
  return copysign(exponential(wide_product(logarithm(fabs(x)), third)), x);
}

// The length of a vector, or its reciprocal. The parts are scaled so that their squares stay in range.
template <bool reciprocal, typename T, typename... Rest>
AP_FN T length(T first, Rest... rest) {
  T largest = fabs(first);
  ((largest = fmax(largest, fabs(rest))), ...);
  if (largest == infinity<T>()) return reciprocal ? 0 : largest;
  const int32 reach = FloatFormat<T>::bias * 3 / 4;
  const T limit = power_of_two<T>(reach / 2);
  const T scale = power_of_two<T>(largest > limit ? -reach : largest < 1 / limit ? reach : 0);
  T sum = (first * scale) * (first * scale);
  ((sum = fma(rest * scale, rest * scale, sum)), ...);
  return reciprocal ? 1 / root(sum) * scale : root(sum) / scale;
}

template <typename T>
AP_FN T asin(T x) {
  return angle_of(x, root(fma(-x, x, T(1))));
}

template <typename T>
AP_FN T acos(T x) {
  return angle_of(root(fma(-x, x, T(1))), x);
}

// e^|x| / 2, which may be in range where e^|x| isn't.
template <typename T>
AP_FN T half_exp(T x) {
  return exponential(any_sum(Wide<T>{fabs(x), 0}, negated(wide_ln2<T>())));
}

template <typename T>
AP_FN T cosh(T x) {
  const T half = half_exp(x);
  return half + T(0.25) / half;
}

template <typename T>
AP_FN T sinh(T x) {
  if (fabs(x) < 1) {
    const T excess = expm1(fabs(x));
    return copysign(fma(T(-0.5) * excess, excess / (excess + 1), excess), x);
  }
  const T half = half_exp(x);
  return copysign(half - T(0.25) / half, x);
}

// ln(2 x), to which asinh and acosh tend.
template <typename T>
AP_FN T log_of_double(T x) {
  return narrowed(any_sum(logarithm(x), wide_ln2<T>()));
}

template <typename T>
AP_FN T asinh(T x) {
  const T a = fabs(x);
  return copysign(a > T(0x1p28) ? log_of_double(a) : log1p(fma(a, a / (1 + root(fma(a, a, T(1)))), a)), x);
}

template <typename T>
AP_FN T acosh(T x) {
  return x > T(0x1p28) ? log_of_double(x) : x >= 1 ? log1p(x - 1 + root(fma(x, x, T(-1)))) : quiet_nan<T>();
}

template <typename T>
AP_FN T atanh(T x) {
  const T a = fabs(x);
  return a <= 1 ? copysign(log1p(2 * a / (1 - a)) / 2, x) : quiet_nan<T>();
}

// sin(pi x + quarters pi/2).
template <typename T>
AP_FN T sine_of_half_turns(T x, uint32 quarters) {
  if (!is_finite(x)) return quiet_nan<T>();
  const T within_one = x - 2 * round(x / 2), n = round(2 * within_one);
  const Wide<T> rest = wide_product(2 * within_one - n, wide_half_pi<T>());
  const Angle<T> angle = {uint32(int32(n)), rest};
  T sine;
  if constexpr (sizeof(T) == 4) {
    sine = wide_sinf(angle, quarters).hi;
  } else {
    sine = wide_sin(angle, quarters).hi;
  }
  return sine != 0 ? sine : quarters ? 0 : copysign(T(0), x);
}

}  // namespace ap
