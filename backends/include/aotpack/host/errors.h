// Status codes. A call that fails also leaves its code for this thread's next hipGetLastError.
#pragma once

// Its range holds every code that a driver may give.
enum hipError_t : int {
#define AOTPACK_ERROR(number, hip, cuda, text) hip = number,
#include "errors.inc"
#undef AOTPACK_ERROR
  hipErrorMemoryAllocation = hipErrorOutOfMemory,
  hipErrorInitializationError = hipErrorNotInitialized,
  hipErrorInvalidResourceHandle = hipErrorInvalidHandle,
};

extern "C" {
hipError_t hipGetLastError();
hipError_t hipPeekAtLastError();
const char* hipGetErrorName(hipError_t error);
const char* hipGetErrorString(hipError_t error);
}
