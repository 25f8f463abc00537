// Stands in for the GPUs' builtins, so that g++ compiles a source's AMD or NVIDIA branch for the CPU.
// Each approximating instruction errs as far as its maker allows, up or down by a hash of its argument.

#include <cmath>
#include <cstring>

#define __global__
#define __device__
#define __asm__(...)

namespace mock {

inline float flush(float x) { return std::fabs(x) < 0x1p-126f ? std::copysign(0.f, x) : x; }

inline bool errs_upward(double x) {
  unsigned long long bits;
  std::memcpy(&bits, &x, sizeof x);
  return (bits ^ bits >> 29) * 0x9e3779b97f4a7c15 >> 63;
}

// The farthest float that is less than `ulps` from the true value. Powers of two come out exact.
inline float perturb(double exact, double ulps) {
  int exponent;
  if (!std::isnormal(float(exact)) || std::fabs(std::frexp(exact, &exponent)) == 0.5) return flush(float(exact));
  const double ulp = std::ldexp(1., exponent - 24), steps = exact / ulp;
  return flush(float(ulp * (errs_upward(exact) ? std::ceil(steps + ulps) - 1 : std::floor(steps - ulps) + 1)));
}

inline double rsqrt(float x) { return 1 / std::sqrt(double(flush(x))); }

}  // namespace mock

// AMD's instruction set manuals: 1 ULP for float32, and 2^29 ULP for float64.
inline float __builtin_amdgcn_rcpf(float x) { return mock::perturb(1. / mock::flush(x), 1); }
inline float __builtin_amdgcn_rsqf(float x) { return mock::perturb(mock::rsqrt(x), 1); }
inline double __builtin_amdgcn_rsq(double x) {
  return (mock::errs_upward(x) ? 1 + 0x1p-23 : 1 - 0x1p-23) / std::sqrt(x);
}
#define __builtin_exp2f(x) mock::perturb(std::exp2(double(mock::flush(x))), 1)
#define __builtin_log2f(x) mock::perturb(std::log2(double(mock::flush(x))), 1)

// NVIDIA's: 1 ULP for rcp, a relative 2^-22.9 for rsqrt, and for ex2, 2 ULP from the rounded result.
inline float __nvvm_rcp_approx_ftz_f(float x) { return mock::perturb(1. / mock::flush(x), 1); }
inline float __nvvm_rsqrt_approx_ftz_f(float x) {
  int exponent;
  return mock::perturb(mock::rsqrt(x), std::frexp(mock::rsqrt(x), &exponent) * std::exp2(24 - 22.9));
}
inline float __nvvm_ex2_approx_ftz_f(float x) { return mock::perturb(std::exp2(double(mock::flush(x))), 2.5); }
inline float __nvvm_lg2_approx_ftz_f(float x) { return std::log2(mock::flush(x)) + 0x1p-22f; }
inline float __nvvm_sqrt_rn_f(float x) { return std::sqrt(x); }
inline double __nvvm_sqrt_rn_d(double x) { return std::sqrt(x); }
