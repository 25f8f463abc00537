#include "aotpack/device/groups.h"
#include "cuda_runtime.h"
