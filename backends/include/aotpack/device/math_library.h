// backends/math, as aotpack::device::ap. A generated source has its own copy, as ::ap, and the two never meet.
#pragma once

#include "qualifiers.h"

#define AP_FN AOTPACK_HOST_DEVICE_FN
#define AP_TABLE static constexpr
#pragma clang fp reassociate(off) reciprocal(off)  // these count on each rounding, whatever -ffast-math says
#pragma STDC FP_CONTRACT OFF
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wtautological-compare"  // for some types, a generic test is always so

namespace aotpack::device {
// clang-format off
#include "../../../common/types.h"
#include "../../../common/bits.h"
#if defined(AOTPACK_PASS_AMD)
#include "../../../common/ieee.h"
#include "../../../hip/float.h"
#elif defined(AOTPACK_PASS_PTX)
#include "../../../common/ieee.h"
#include "../../../cuda/float.h"
#else
#include "../../../cpu/ieee.h"
#include "../../../cpu/float.h"
#endif
#include "../../../common/integers.h"
#include "../../../common/conversions.h"
#include "../../../math/basic.h"
#include "../../../math/conversion.h"
#include "../../../math/division.h"
#include "../../../math/wide.h"
#include "../../../math/exponential.h"
#include "../../../math/logarithm.h"
#include "../../../math/angle.h"
#include "../../../math/trigonometric.h"
#include "../../../math/sigmoid.h"
#include "../../../math/quick.h"
#include "../../../math/parts.h"
#include "../../../math/elementary.h"
#include "../../../math/special.h"
#include "../../../math/rounding.h"
// clang-format on
}  // namespace aotpack::device

#pragma clang diagnostic pop
#pragma STDC FP_CONTRACT DEFAULT
#ifdef __FAST_MATH__
#pragma clang fp reassociate(on) reciprocal(on)
#endif
#undef AP_TABLE
#undef AP_FN
