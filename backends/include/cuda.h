// Many programs include this for the runtime API alone. The driver API (cuInit, cuMemAlloc...) is not offered.
#pragma once

#include "cuda_runtime_api.h"

#define CUDA_VERSION CUDART_VERSION
