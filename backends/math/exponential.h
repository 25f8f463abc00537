// Exponentials.

namespace ap {

// 2^n 2^f, where n is whole and 2^n is normal. So f carries overflow, underflow and NaN.
AP_FN float expf(float x) {
  const float shift = 0x1.8p23f + 127;  // adding it rounds, and leaves a biased exponent in the low bits
  const float shifted = fma(min(max(x, -87.f), 88.f), 1.44269502f, shift);
  const float f = fma(x, 1.92596303e-8f, fma(x, 1.44269502f, shift - shifted));
  return native_exp2(f) * bit_cast<float>(bit_cast<uint32>(shifted) << 23);
}

AP_FN float exp2f(float x) {
  const bool subnormal = x < -126;
  return native_exp2(x + (subnormal ? 64.f : 0.f)) * (subnormal ? 0x1p-64f : 1);
}

}  // namespace ap
