#pragma once

#include "aotpack/device/bfloat16.h"
#include "cuda_runtime.h"

using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;
