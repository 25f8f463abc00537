// Evaluates one line of functions.h with glibc and the host's FPU.
#include <cfenv>
#include <cmath>
#include <cstring>

using Quad = __float128;

static Quad scaled_erfc(Quad x) {
  if (!(x > 100)) return expf128(x * x) * erfcf128(x);
  Quad sum = 1;
  for (int odd = 15; odd > 0; odd -= 2) sum = 1 - sum * odd / (2 * x * x);
  return sum / (x * sqrtf128(M_PIf128));
}

static Quad inverse_erfc(Quad y) {
  if (y > 1) return -inverse_erfc(2 - y);
  if (!(y > 0 && y < 1)) return y == 0 ? INFINITY : y == 1 ? 0 : NAN;
  long double low = 0, high = 28;
  for (int step = 0; step < 30; ++step) (erfcl((low + high) / 2) > y ? low : high) = (low + high) / 2;
  Quad x = low;
  for (int step = 0; step < 3; ++step) x += (erfcf128(x) - y) * expf128(x * x) / M_2_SQRTPIf128;
  return x;
}

static unsigned bits(float x) { return __builtin_bit_cast(unsigned, x); }
static unsigned long long bits(double x) { return __builtin_bit_cast(unsigned long long, x); }

static double clamp(double x, double low, double high) {
  return x != x || x == 0 ? 0 : x <= low ? low : std::fmin(x, high);
}

template <typename Real>
static long double evaluate(int line, int mode, Real a, Real b, Real c) {
  const int modes[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
  int n;
#define NEAR(name, expression, reference) \
  if (line-- == 0) return [](Quad a, [[maybe_unused]] Quad b) -> Quad { return reference; }(a, b);
#define EXACT(name, expression) \
  if (line-- == 0) return expression;
#define ROUNDED(name, for_float, for_double, arguments, reference) \
  if (line-- == 0) {                                               \
    std::fesetround(modes[mode]);                                  \
    const volatile long double result = reference;                 \
    std::fesetround(FE_TONEAREST);                                 \
    return result;                                                 \
  }
#include "functions.h"
  return 0;
}

#define LOOP(name, Real)                                                                                               \
  extern "C" void name(long double* out, const Real* a, const Real* b, const Real* c, int line, int mode, int count) { \
    for (int i = 0; i < count; ++i) out[i] = evaluate(line, mode, a[i], b[i], c[i]);                                   \
  }
LOOP(evaluate_float32, float)
LOOP(evaluate_float64, double)
