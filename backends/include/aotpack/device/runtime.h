// What <hip/hip_runtime.h> and <cuda_runtime.h> have in common.
#pragma once

#include "qualifiers.h"
#include "vectors.h"

#if defined(_WIN32) && defined(AOTPACK_DEVICE_PASS)
#include "mingw.h"
#endif

#ifndef _USE_MATH_DEFINES
#define _USE_MATH_DEFINES  // M_PI on Windows: this header is read before a source can ask
#endif

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef AOTPACK_GPU_SOURCE
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wnan-infinity-disabled"  // with -ffast-math, such results are the source's risk
#include "../host/math.h"
#include "atomics.h"
#include "c_library.h"
#include "float_intrinsics.h"
#include "integers.h"
#include "math.h"
#include "memory.h"
#include "threads.h"
#include "warps.h"
#pragma clang diagnostic pop
#endif

// These come last, so that they take our overloads into std.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

// Code from Linux counts on these.
using ushort = unsigned short;
using uint = unsigned;
