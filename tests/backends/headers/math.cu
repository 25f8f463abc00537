// Evaluates one line of functions.h, picked by its number. `mode` is 0 to 3 for nearest, down, up and toward zero.
#include <cmath>

static __device__ unsigned bits(float x) { return __float_as_uint(x); }
static __device__ unsigned long long bits(double x) { return __double_as_longlong(x); }

#define NEAR(name, expression, reference) EXACT(name, expression)
#define EXACT(name, expression) \
  if (line-- == 0) return expression;
#define IN_MODE(f, arguments) \
  (mode == 0 ? f##_rn arguments : mode == 1 ? f##_rd arguments : mode == 2 ? f##_ru arguments : f##_rz arguments)
#define ROUNDED(name, for_float, for_double, arguments, reference) \
  EXACT(name, sizeof a == 4 ? Real(IN_MODE(for_float, arguments)) : Real(IN_MODE(for_double, arguments)))

template <typename Real>
static __device__ Real evaluate(int line, int mode, Real a, Real b, Real c) {
  int n;
#include "functions.h"
  return 0;
}

#define KERNEL(name, Real)                                                                                      \
  extern "C" __global__ void name(Real* out, const Real* a, const Real* b, const Real* c, int line, int mode) { \
    const int i = blockIdx.x * blockDim.x + threadIdx.x;                                                        \
    out[i] = evaluate(line, mode, a[i], b[i], c[i]);                                                            \
  }
KERNEL(evaluate_float32, float)
KERNEL(evaluate_float64, double)

extern "C" __global__ void approximate(float* out, const float* in) {
  const float x = in[threadIdx.x];
  const float row[] = {__expf(x), __exp10f(x),   __logf(x),        __log10f(x),        __powf(x, 1.5f),  __sinf(x),
                       __cosf(x), __tanf(x / 4), __fdividef(3, x), __saturatef(x - 1), float(pow(2, x)), pow(x, 2)};
  memcpy(out + threadIdx.x * (sizeof row / sizeof x), row, sizeof row);
}
