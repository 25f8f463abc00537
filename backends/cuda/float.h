// Roots, approximations and float16 on NVIDIA GPUs.

namespace ap {

// The native_ functions approximate, and take subnormal numbers for zero.
AP_FN float native_rcp(float x) { return __nvvm_rcp_approx_ftz_f(x); }

AP_FN float native_rsqrt(float x) { return __nvvm_rsqrt_approx_ftz_f(x); }

AP_FN float native_exp2(float x) { return __nvvm_ex2_approx_ftz_f(x); }

// The hardware's error is absolute, which is far too much near 1. It supplies only the special cases.
AP_FN float native_log2(float x) {
  const int32 n = int32(bit_cast<uint32>(x) - 0x3f3504f3) >> 23;  // x = 2^n (1 + f), and sqrt(1/2) <= 1 + f < sqrt(2)
  const float f = bit_cast<float>(bit_cast<uint32>(x) - (uint32(n) << 23)) - 1;
  const float series[] = {1.8232113e-08f, -0.72134733f, 0.48089853f,  -0.360698f,  0.288553f,
                          -0.23957929f,   0.20483668f,  -0.19158068f, 0.18493977f, -0.107265934f};
  float tail = series[9];
  for (int32 power = 8; power >= 0; --power) tail = fma(tail, f, series[power]);
  return x > 0 && x < __builtin_inff() ? fma(f, 1.442695f, f * tail) + float(n) : __nvvm_lg2_approx_ftz_f(x);
}

AP_FN float sqrtf(float x) { return __nvvm_sqrt_rn_f(x); }

AP_FN double sqrt(double x) { return __nvvm_sqrt_rn_d(x); }

AP_FN float to_float(float16 x) { return bit_cast<_Float16>(x.bits); }

AP_FN float16 to_float16(float x) { return {bit_cast<uint16>(_Float16(x))}; }

}  // namespace ap
