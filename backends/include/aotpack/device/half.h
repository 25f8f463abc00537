// __half and __half2.
#pragma once

#include "math_library.h"
#include "runtime.h"

#define AOTPACK_SCALAR __half
#define AOTPACK_WORD half
#define AOTPACK_FORMAT aotpack::device::float16
#define AOTPACK_NARROW aotpack::device::ap::to_float16
#if !defined(__CUDA_NO_HALF_OPERATORS__) && !defined(__HIP_NO_HALF_OPERATORS__)
#define AOTPACK_OPERATORS
#endif
#ifdef AOTPACK_DEVICE_PASS
#define AOTPACK_NATIVE _Float16
#endif
#include "small_float.h"

using half = __half;
using half2 = __half2;
