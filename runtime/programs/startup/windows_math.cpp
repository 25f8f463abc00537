// On Windows a long double is a double, so the C library there exports none of these. Zig's, which a program may be
// linked with for other functions, take x87's 80 bits.
#include <math.h>

static_assert(sizeof(long double) == sizeof(double));

#define FORWARD(name) \
  long double name##l(long double x) { return name(double(x)); }

extern "C" {

// clang-format off
FORWARD(sin) FORWARD(cos) FORWARD(tan) FORWARD(atan) FORWARD(sinh) FORWARD(cosh) FORWARD(tanh)
FORWARD(exp) FORWARD(log) FORWARD(log10) FORWARD(sqrt) FORWARD(fabs) FORWARD(ceil) FORWARD(floor)
    // clang-format on

    long double fmodl(long double x, long double y) {
  return fmod(double(x), double(y));
}
long double frexpl(long double x, int* exponent) { return frexp(double(x), exponent); }
long double hypotl(long double x, long double y) { return hypot(double(x), double(y)); }
long double ldexpl(long double x, int exponent) { return ldexp(double(x), exponent); }
int __isnanl(long double x) { return x != x; }

long double modfl(long double x, long double* whole) {
  double part;
  const double fraction = modf(double(x), &part);
  *whole = part;
  return fraction;
}

void sincosl(long double x, long double* sine, long double* cosine) {
  const volatile double angle = x;  // or the two become a call of sincos, which takes another library
  *sine = sin(angle);
  *cosine = cos(angle);
}

}  // extern "C"
