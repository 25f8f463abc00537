// The S-shaped functions: tanh, the logistic sigmoid and erf.

namespace ap {

// A polynomial near zero, where 1 - 2 / (e^2x + 1) would cancel.
AP_FN float tanhf(float x) {
  const float a = fabs(x), square = x * x;
  const float series = polynomial(square, -0.33333293f, 0.13332292f, -0.053876553f, 0.021477256f, -0.007932272f,
                                  0.0022913073f, -0.00035558434f);
  const float outer = fma(native_rcp(native_exp2(a * 2.88539f) + 1), -2.f, 1.f);
  return copysign(a < 1 ? fma(a, square * series, a) : outer, x);
}

// A polynomial near zero, where 1 - 2 / (e^2x + 1) would cancel.
AP_FN double tanh(double x) {
  const double a = fabs(x), square = x * x;
  const double series =
      polynomial(square, -0.3333333333333282, 0.13333333333258404, -0.05396825392982384, 0.021869487547273025,
                 -0.008863220666350846, 0.003591986720264145, -0.001454947348637798, 0.0005862816538498351,
                 -0.00022849853254458088, 7.707437622915607e-05, -1.6040317874331135e-05);
  return copysign(a < 0.625 ? fma(a, square * series, a) : 1 - 2 / (exp(2 * a) + 1), x);
}

// 1 / (1 + e) or e / (1 + e), where e = e^-|x| can't overflow. The last step undoes the errors of the sum and quotient.
template <typename T>
AP_FN T sigmoid_from_exp(T x, T e) {
  const T top = x < 0 ? e : 1, inverse = sizeof(T) == 4 ? native_rcp(float(1 + e)) : 1 / (1 + e), ratio = top * inverse;
  return fma(fma(-ratio, e, top - ratio), inverse, ratio);
}

// The quotient can double e's error in ULP, which leaves no room for NVIDIA's native_exp2. So e is a polynomial.
AP_FN float sigmoidf(float x) {
  const float a = fabs(x) > 105 ? 105 : fabs(x);
  const float shift = 0x1.8p23f + 127 + 32;  // adding it rounds, and leaves the exponent of 2^(n + 32) in the low bits
  const float shifted = fma(a, -1.442695f, shift), n = shifted - shift;
  const float r = fma(n, 1.9046542e-9f, fma(n, -0.6931472f, -a));
  const float near_one = polynomial(r, 1.f, 1.f, exp_seriesf(r));
  return sigmoid_from_exp(x, near_one * bit_cast<float>(bit_cast<uint32>(shifted) << 23) * 0x1p-32f);
}

AP_FN double sigmoid(double x) { return sigmoid_from_exp(x, exp(-fabs(x))); }

// One polynomial gives erf(x) / x - 1 below 1, and another log2(1 - erf(x)) above. From 4 on, the result is 1.
AP_FN float erff(float x) {
  const float a = fabs(x);
  const float inner = polynomial(x * x, 0.12837917f, -0.3761263f, 0.11283618f, -0.026855124f, 0.005190726f,
                                 -0.0008030654f, 7.919902e-05f);
  const float outer = polynomial(fmin(a, 4.f) - 1, -2.6684167f, -3.8072233f, -1.2163708f, -0.05984703f, 0.014232785f,
                                 -0.0026110762f, 0.00026227592f);
  return copysign(a >= 1 ? 1 - native_exp2(outer) : fma(a, inner, a), x);
}

// One polynomial gives erf(x) / x - 1 below 1, and another ln(1 - erf(x)) above. From 6 on, the result is 1.
AP_FN double erf(double x) {
  const double a = fabs(x);
  const double inner =
      polynomial(x * x, 0.12837916709551256, -0.3761263890318347, 0.11283791670943219, -0.026866170643026575,
                 0.005223977605729029, -0.000854832591965114, 0.0001205529346521502, -1.4924712509522804e-05,
                 1.6447154868122808e-06, -1.6206608356867929e-07, 1.3712628814674872e-08, -7.783072047256754e-10);
  const double outer =
      polynomial(fmin(a, 6.) - 1, -1.8496055099332485, -2.6389675142347184, -0.8431072563625239, -0.041561097960280645,
                 0.010033824488686149, -0.001977896871175935, 0.00023729886500467847, 2.6344517007765898e-05,
                 -2.729184755532116e-05, 9.800053680494705e-06, -2.261804510862041e-06, 3.007380664674656e-07,
                 6.34997101880675e-09, -1.339184287088408e-08, 3.1126643048235673e-09, -3.527587865678276e-10,
                 1.6901062888367783e-11);
  return copysign(a >= 1 ? 1 - exp(outer) : fma(a, inner, a), x);
}

}  // namespace ap
