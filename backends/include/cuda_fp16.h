#include "aotpack/device/half.h"
#include "cuda_runtime.h"
