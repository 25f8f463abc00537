// glibc's headers declare these, which hides our templates, and the oldest glibc that we link with lacks them.
#include <aotpack/host/math.h>

#define DEFINE(Real, name) \
  extern "C" __attribute__((weak)) Real name(Real x) { return name<>(x); }

DEFINE(float, rsqrtf)
DEFINE(float, sinpif)
DEFINE(float, cospif)
DEFINE(double, rsqrt)
DEFINE(double, sinpi)
DEFINE(double, cospi)
