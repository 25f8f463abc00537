#pragma once

#include "../aotpack/device/bfloat16.h"
#include "hip_runtime.h"

using __hip_bfloat16 = __nv_bfloat16;
using __hip_bfloat162 = __nv_bfloat162;
