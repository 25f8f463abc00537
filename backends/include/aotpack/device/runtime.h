// What <hip/hip_runtime.h> and <cuda_runtime.h> have in common.
#pragma once

#include "qualifiers.h"
#include "vectors.h"

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef AOTPACK_GPU_SOURCE
#include "threads.h"
#endif
