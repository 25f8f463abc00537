// The complementary and inverse error functions, the normal distribution, and gamma.

namespace ap {

// (1 + 2x) erfcx(x) - 1, from q = (x - 4) / (x + 4).
AP_FN float erfcx_series(float q) {
  return polynomial(q, 0.23299506f, -0.1396211f, 0.015383756f, 0.06809628f, -0.10108763f, 0.09373972f, -0.06611952f,
                    0.037141442f, -0.016615514f, 0.0050813695f, -0.0003666246f, -0.00024813061f);
}

AP_FN double erfcx_series(double q) {
  return polynomial(q, 0.23299511862555256, -0.1396211168405623, 0.015379652102609307, 0.06809705425466979,
                    -0.101039066035835, 0.09373283499908032, -0.06633036582067528, 0.03716751552669695,
                    -0.01619773397903023, 0.005031970066833882, -0.0007577737169404318, -0.00019925714359078544,
                    0.00015062312303236247, -2.4397753679050695e-05, -1.1225146161092352e-05, 5.706616011683581e-06,
                    2.9806303526649637e-07, -8.211061205118207e-07, 7.111864198368024e-08, 1.063467054094212e-07,
                    -1.6357884948540247e-08, -1.2349985640859563e-08, 1.5714118238215634e-09, 9.316965551517068e-10);
}

// (1 / gamma(1 + t) - 1) / t, for |t| <= 1/2.
AP_FN float gamma_series(float t) {
  return polynomial(t, 0.5772157f, -0.65587807f, -0.04200351f, 0.16653901f, -0.042180255f, -0.009631759f, 0.007107976f,
                    -0.0011010009f);
}

AP_FN double gamma_series(double t) {
  return polynomial(t, 0.5772156649015329, -0.6558780715202536, -0.042002635034096174, 0.16653861138224688,
                    -0.042197734555492354, -0.009621971525986301, 0.0072189432453681176, -0.0011651676274673378,
                    -0.00021524165698343006, 0.00012805062781414458, -2.013498350510716e-05, -1.2522903264417375e-06,
                    1.1335787512188442e-06, -2.008770670563576e-07, 4.860416966365708e-09);
}

AP_FN float erf(float x) { return erff(x); }

// e^(x^2) erfc(x), for x >= 0.
template <typename T>
AP_FN T scaled_tail(T x) {
  if (x > T(0x1p60)) return T(0.5641895835477563) / x;
  const Wide<T> q = wide_quotient(any_sum(x, T(-4)), any_sum(x, T(4)));
  return narrowed(wide_quotient(wide_sum(T(1), erfcx_series(narrowed(q))), any_sum(T(1), 2 * x)));
}

// e^(factor x^2), where factor is a power of two. Rounding the square would cost x^2 ULP.
template <typename T>
AP_FN T exp_of_square(T factor, T x) {
  return exponential(wide_product(factor * x, Wide<T>{x, 0}));
}

template <typename T>
AP_FN T erfcx(T x) {
  return x < 0 ? 2 * exp_of_square(T(1), x) - scaled_tail(-x) : scaled_tail(x);
}

template <typename T>
AP_FN T erfc(T x) {
  const T tail = scaled_tail(fabs(x)) * exp_of_square(T(-1), x);
  return x < 0 ? 2 - tail : tail;
}

template <typename T>
AP_FN T normcdf(T x) {
  const T tail = scaled_tail(fabs(x) * T(0.7071067811865476)) / 2 * exp_of_square(T(-0.5), x);
  return x > 0 ? 1 - tail : tail;
}

// The x >= 0 at which erf is `inside` and erfc is `outside`; the smaller of the two must be exact. Winitzki's estimate
// is within 0.4%, and Newton's method follows: in the tail on ln(erfc), which is nearly a parabola.
template <typename T>
AP_FN T inverse_error(T inside, T outside) {
  const T half_root_pi = T(0.886226925452758);
  if (!(outside > 0)) return outside == 0 ? infinity<T>() : quiet_nan<T>();
  if (inside < T(0x1p-28)) return inside * half_root_pi;
  const bool in_tail = outside < inside;
  const T depth = -narrowed(logarithm(outside * (1 + inside))), middle = T(4.3307) - depth / 2;
  T x = in_tail ? root(root(middle * middle + depth / T(0.147)) - middle)
                : half_root_pi * inside * polynomial(inside * inside, T(1), T(0.2618), T(0.18));
  const Wide<T> goal = logarithm(outside);
  for (int32 step = 0; step < (sizeof(T) == 4 ? 2 : 3); ++step) {
    if (in_tail) {
      const T tail = scaled_tail(x);
      const Wide<T> wanted = any_sum(goal, wide_product(x, Wide<T>{x, 0}));
      x += narrowed(any_sum(logarithm(tail), negated(wanted))) * half_root_pi * tail;
    } else {
      x += (inside - erf(x)) * half_root_pi * exp_of_square(T(1), x);
    }
  }
  return x;
}

template <typename T>
AP_FN T erfinv(T x) {
  return copysign(inverse_error(fabs(x), 1 - fabs(x)), x);
}

template <typename T>
AP_FN T erfcinv(T x) {
  return copysign(inverse_error(fabs(1 - x), x > 1 ? 2 - x : x), 1 - x);
}

template <typename T>
AP_FN T normcdfinv(T x) {
  return 0 - T(1.4142135623730951) * erfcinv(2 * x);
}

// ln(gamma(x)), for finite x > 1/2: by gamma(x + 1) = x gamma(x), and from 12 on by Stirling's series.
template <typename T>
AP_FN Wide<T> positive_log_gamma(T x) {
  if (x < 12) {
    Wide<T> product = {1, 0};
    for (x -= 1; x > T(0.5); x -= 1) product = wide_product(x, product);
    const Wide<T> excess = wide_product(x, Wide<T>{gamma_series(x), 0});
    return any_sum(logarithm(product), negated(logarithm(wide_sum(Wide<T>{1, 0}, excess))));
  }
  const T tail = polynomial(1 / (x * x), T(1. / 12), T(-1. / 360), T(1. / 1260), T(-1. / 1680), T(1. / 1188),
                            T(-691. / 360360), T(1. / 156));
  const Wide<T> head = wide_product(wide_sum(x, T(-0.5)), wide_sum(logarithm(x), Wide<T>{-1, 0}));
  if (!is_finite(head.hi)) return head;
  return wide_sum(head, wide_sum(wide_constant<T>(0.4189385332046727, 1.6728209650585413e-17), Wide<T>{tail / x, 0}));
}

// ln|gamma(x)|. Below -1/2, gamma(x) gamma(-x) = -pi / (x sin(pi x)).
template <typename T>
AP_FN Wide<T> log_gamma(T x) {
  const T a = fabs(x);
  if (!is_finite(x)) return {a, 0};
  if (x <= 0 && x == trunc(x)) return {infinity<T>(), 0};
  if (a <= T(0.5)) return negated(any_sum(logarithm(a), logarithm(wide_sum(T(1), x * gamma_series(x)))));
  const Wide<T> mirrored = positive_log_gamma(a);
  if (x > 0) return mirrored;
  const Wide<T> factor = logarithm(wide_product(a, Wide<T>{fabs(sine_of_half_turns(x, 0)), 0}));
  return any_sum(wide_constant<T>(1.1447298858494002, 1.0265951162707826e-17), negated(any_sum(mirrored, factor)));
}

template <typename T>
AP_FN T lgamma(T x) {
  return narrowed(log_gamma(x));
}

template <typename T>
AP_FN T tgamma(T x) {
  if (x < 0 && x == trunc(x)) return quiet_nan<T>();
  return copysign(exponential(log_gamma(x)), x < 0 ? sine_of_half_turns(x, 0) : x);
}

}  // namespace ap
