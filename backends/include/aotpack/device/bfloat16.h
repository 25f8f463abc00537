// __nv_bfloat16 and __nv_bfloat162, which HIP calls __hip_bfloat16 and __hip_bfloat162.
#pragma once

#include "math_library.h"
#include "runtime.h"

#define AOTPACK_SCALAR __nv_bfloat16
#define AOTPACK_WORD bfloat16
#define AOTPACK_FORMAT aotpack::device::bfloat16
#define AOTPACK_NARROW aotpack::device::ap::to_bfloat16
#ifndef __CUDA_NO_BFLOAT16_OPERATORS__
#define AOTPACK_OPERATORS
#endif
#include "small_float.h"
