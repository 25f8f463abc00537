// Arithmetic at about twice a type's precision, for the steps whose rounding a function would magnify.

namespace ap {

// The unevaluated sum hi + lo, where lo is at most a few ULP of hi.
template <typename T>
struct Wide {
  T hi, lo;
};

template <typename T>
AP_FN Wide<T> wide_constant(double hi, double lo) {
  return {T(hi), T(hi - T(hi) + lo)};
}

// Exact, if a is a multiple of b's ULP: as when it's zero, or the larger.
template <typename T>
AP_FN Wide<T> wide_sum(T a, T b) {
  return {a + b, a - (a + b) + b};
}

template <typename T>
AP_FN Wide<T> wide_sum(Wide<T> a, Wide<T> b) {
  const Wide<T> head = wide_sum(a.hi, b.hi);
  return {head.hi, head.lo + (a.lo + b.lo)};
}

template <typename T>
AP_FN Wide<T> wide_product(T a, Wide<T> b) {
  return {a * b.hi, fma(a, b.lo, fma(a, b.hi, -(a * b.hi)))};
}

template <typename T>
AP_FN Wide<T> wide_product(Wide<T> a, Wide<T> b) {
  const Wide<T> head = wide_product(a.hi, b);
  return {head.hi, fma(a.lo, b.hi, head.lo)};
}

// b and its reciprocal must be normal numbers.
template <typename T>
AP_FN Wide<T> wide_quotient(Wide<T> a, Wide<T> b) {
  const T inverse = sizeof(T) == 4 ? native_rcp(float(b.hi)) : 1 / b.hi, head = a.hi * inverse;
  return {head, (fma(-head, b.hi, a.hi) + fma(-head, b.lo, a.lo)) * inverse};
}

template <typename T>
AP_FN Wide<T> wide_ln2() {
  return wide_constant<T>(0.6931471805599453, 2.3190468138462996e-17);
}

template <typename T>
AP_FN Wide<T> wide_half_pi() {
  return wide_constant<T>(1.5707963267948966, 6.123233995736766e-17);
}

}  // namespace ap
