#include "../aotpack/device/half.h"
#include "hip_runtime.h"
