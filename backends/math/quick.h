// Shorter float32 forms for hand-written code, whose authors expect the speed of their vendor's library.

namespace ap {

// sin(x + quarters pi/2). The reduced angle is rounded to one float, which costs half an ULP.
AP_FN float quick_sinf(float x, uint32 quarters) {
  const float a = fabs(x), shift = 0x1.8p23f, shifted = fma(a, 0.63661975f, shift), minus_n = shift - shifted;
  const Wide<float> half_pi = wide_half_pi<float>();
  float r = fma(minus_n, -1.7151245e-15f, fma(minus_n, half_pi.lo, fma(minus_n, half_pi.hi, a)));
  uint32 quadrant = bit_cast<uint32>(shifted);
  if (__builtin_expect(a > 0x1p17f, false)) {
    const Angle<float> angle = reduce_anglef(a);
    r = angle.rest.hi, quadrant = angle.quadrant;
  }
  quadrant += quarters;
  const float square = r * r, odd = fma(square * r, sine_seriesf(square), r),
              even = fma(square, cosine_seriesf(square), 1.f);
  const uint32 sign = (quadrant << 30 ^ (quarters ? 0 : bit_cast<uint32>(x))) & 0x80000000;
  return bit_cast<float>(bit_cast<uint32>(quadrant & 1 ? even : odd) ^ sign);
}

// For NVIDIA, whose instruction errs too much near 1. x = 2^n (1 + f), and sqrt(1/2) <= 1 + f < sqrt(2).
AP_FN float quick_logf(float x) {
  const bool subnormal = x < 0x1p-126f;
  const uint32 bits = bit_cast<uint32>(subnormal ? x * 0x1p23f : x), exponent = (bits - 0x3f3504f3) & 0xff800000;
  const float f = bit_cast<float>(bits - exponent) - 1,
              n = fma(float(int32(exponent)), 0x1p-23f, subnormal ? -23.f : 0.f);
  const float ordinary = fma(n, 0.6931472f,
                             fma(f * f,
                                 polynomial(f, -0.5f, 0.33333978f, -0.25000957f, 0.1996034f, -0.16588302f, 0.14954469f,
                                            -0.1419539f, 0.08492773f),
                                 f));
  const float special = x == 0 ? -infinity<float>() : fma(x, infinity<float>(), infinity<float>());  // NaN below zero
  return bits - 1 < 0x7f7fffff ? ordinary : special;
}

}  // namespace ap
