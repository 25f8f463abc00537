// CUDA, with no SDK. docs/porting.md lists what is here.
#pragma once

#define AOTPACK_CUDA_TYPES

#pragma push_macro("T")  // -DT=float is common, and comes before this header
#undef T
#include "aotpack/device/runtime.h"
#include "cuda_runtime_api.h"
#pragma pop_macro("T")
