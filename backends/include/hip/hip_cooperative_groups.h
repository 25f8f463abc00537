#include "../aotpack/device/groups.h"
#include "hip_runtime.h"
