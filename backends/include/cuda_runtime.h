// CUDA, with no SDK. docs/porting.md lists what is here.
#pragma once

#define AOTPACK_CUDA_TYPES
#include "aotpack/device/runtime.h"

#if __has_include("cuda_runtime_api.h")
#include "cuda_runtime_api.h"
#endif
