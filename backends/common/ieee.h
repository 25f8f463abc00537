// The float operations that IEEE 754 defines exactly, and every GPU has an instruction for.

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

}  // namespace ap
