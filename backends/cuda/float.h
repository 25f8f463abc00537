// Float primitives for NVIDIA GPUs.

namespace ap {

AP_FN float fabs(float x) { return __builtin_fabsf(x); }

AP_FN double fabs(double x) { return __builtin_fabs(x); }

AP_FN float copysign(float x, float sign) { return __builtin_copysignf(x, sign); }

AP_FN double copysign(double x, double sign) { return __builtin_copysign(x, sign); }

AP_FN float fmin(float a, float b) { return __builtin_fminf(a, b); }

AP_FN double fmin(double a, double b) { return __builtin_fmin(a, b); }

AP_FN float fmax(float a, float b) { return __builtin_fmaxf(a, b); }

AP_FN double fmax(double a, double b) { return __builtin_fmax(a, b); }

AP_FN float round(float x) { return __builtin_rintf(x); }

AP_FN double round(double x) { return __builtin_rint(x); }

AP_FN float floor(float x) { return __builtin_floorf(x); }

AP_FN double floor(double x) { return __builtin_floor(x); }

AP_FN float ceil(float x) { return __builtin_ceilf(x); }

AP_FN double ceil(double x) { return __builtin_ceil(x); }

AP_FN float trunc(float x) { return __builtin_truncf(x); }

AP_FN double trunc(double x) { return __builtin_trunc(x); }

AP_FN float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }

AP_FN double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }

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
