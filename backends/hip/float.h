// Float primitives for AMD GPUs.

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

// The native_ functions are one instruction each: within 1 ULP, but subnormal numbers count as zero.
AP_FN float native_rcp(float x) { return __builtin_amdgcn_rcpf(x); }

AP_FN float native_rsqrt(float x) { return __builtin_amdgcn_rsqf(x); }

#if __has_builtin(__builtin_amdgcn_exp2f)
AP_FN float native_exp2(float x) { return __builtin_amdgcn_exp2f(x); }
#else  // before clang 17 the plain builtin is the bare instruction
AP_FN float native_exp2(float x) { return __builtin_exp2f(x); }
#endif

#if __has_builtin(__builtin_amdgcn_logf)
AP_FN float native_log2(float x) { return __builtin_amdgcn_logf(x); }
#else
AP_FN float native_log2(float x) { return __builtin_log2f(x); }
#endif

// Newton's method on the hardware's estimate, since older compilers' builtin gives only the estimate.
AP_FN float sqrtf(float x) {
  const bool tiny = x < 0x1p-64f;
  const float scaled = x * (tiny ? 0x1p64f : 1), inverse = native_rsqrt(scaled), root = scaled * inverse;
  const float refined = fma(fma(-root, root, scaled), 0.5f * inverse, root);
  return x == 0 || x == __builtin_inff() ? x : refined * (tiny ? 0x1p-32f : 1);
}

// Newton's method on the hardware's estimate, which is good to 23 bits.
AP_FN double sqrt(double x) {
  const bool tiny = x < 0x1p-512;
  const double scaled = x * (tiny ? 0x1p512 : 1), inverse = __builtin_amdgcn_rsq(scaled);
  double root = scaled * inverse, slope = 0.5 * inverse;
  const double error = fma(-root, slope, 0.5);
  root = fma(root, error, root);
  slope = fma(slope, error, slope);
  for (int32 step = 0; step < 2; ++step) root = fma(fma(-root, root, scaled), slope, root);
  return x == 0 || x == __builtin_inf() ? x : root * (tiny ? 0x1p-256 : 1);
}

AP_FN float to_float(float16 x) { return bit_cast<_Float16>(x.bits); }

AP_FN float16 to_float16(float x) {
  __asm__("" : "+v"(x));  // or the compiler fuses the operation that made x into the conversion, and skips its rounding
  return {bit_cast<uint16>(_Float16(x))};
}

}  // namespace ap
