// Device, pitched, pinned and managed memory.
#pragma once

#include <stddef.h>

#include "streams.h"

using hipDeviceptr_t = void*;

struct hipExtent {
  size_t width, height, depth;  // the width in bytes
};

struct hipPos {
  size_t x, y, z;  // x in bytes
};

struct hipPitchedPtr {
  void* ptr;
  size_t pitch, xsize, ysize;
};

constexpr hipExtent make_hipExtent(size_t width, size_t height, size_t depth) { return {width, height, depth}; }
constexpr hipPos make_hipPos(size_t x, size_t y, size_t z) { return {x, y, z}; }
constexpr hipPitchedPtr make_hipPitchedPtr(void* memory, size_t pitch, size_t xsize, size_t ysize) {
  return {memory, pitch, xsize, ysize};
}

enum hipMemoryType { hipMemoryTypeUnregistered, hipMemoryTypeHost, hipMemoryTypeDevice, hipMemoryTypeManaged };

struct hipPointerAttribute_t {
  hipMemoryType type;
  int device;
  void* devicePointer;
  void* hostPointer;
  int isManaged;
};

enum hipMemoryAdvise {
  hipMemAdviseSetReadMostly = 1,
  hipMemAdviseUnsetReadMostly,
  hipMemAdviseSetPreferredLocation,
  hipMemAdviseUnsetPreferredLocation,
  hipMemAdviseSetAccessedBy,
  hipMemAdviseUnsetAccessedBy,
};

#define hipHostMallocDefault 0x0
#define hipHostMallocPortable 0x1
#define hipHostMallocMapped 0x2
#define hipHostMallocWriteCombined 0x4
#define hipHostMallocNumaUser 0x20000000
#define hipHostMallocCoherent 0x40000000
#define hipHostMallocNonCoherent 0x80000000

#define hipHostRegisterDefault 0x0
#define hipHostRegisterPortable 0x1
#define hipHostRegisterMapped 0x2

#define hipMemAttachGlobal 0x1
#define hipMemAttachHost 0x2
#define hipMemAttachSingle 0x4

extern "C" {
hipError_t hipMalloc(void** memory, size_t bytes);
hipError_t hipMallocPitch(void** memory, size_t* pitch, size_t width, size_t height);
hipError_t hipMalloc3D(hipPitchedPtr* memory, hipExtent extent);
hipError_t hipMallocManaged(void** memory, size_t bytes, unsigned flags = hipMemAttachGlobal);
hipError_t hipFree(void* memory);
hipError_t hipMallocAsync(void** memory, size_t bytes, hipStream_t stream);
hipError_t hipFreeAsync(void* memory, hipStream_t stream);
hipError_t hipMemGetInfo(size_t* free, size_t* total);
hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer);

hipError_t hipHostMalloc(void** memory, size_t bytes, unsigned flags = hipHostMallocDefault);
hipError_t hipHostFree(void* memory);
hipError_t hipHostRegister(void* memory, size_t bytes, unsigned flags);
hipError_t hipHostUnregister(void* memory);
hipError_t hipHostGetDevicePointer(void** device, void* host, unsigned flags);
}

#define hipHostAlloc hipHostMalloc
#define hipMallocHost hipHostMalloc
#define hipFreeHost hipHostFree

// Hints, which change no result: managed memory moves when it's touched.
inline hipError_t hipMemPrefetchAsync(const void*, size_t, int, hipStream_t = nullptr) { return hipSuccess; }
inline hipError_t hipMemAdvise(const void*, size_t, hipMemoryAdvise, int) { return hipSuccess; }
inline hipError_t hipStreamAttachMemAsync(hipStream_t, void*, size_t = 0, unsigned = 0) { return hipSuccess; }

template <typename T>
hipError_t hipMalloc(T** memory, size_t bytes) {
  return hipMalloc((void**)memory, bytes);
}

template <typename T>
hipError_t hipMallocPitch(T** memory, size_t* pitch, size_t width, size_t height) {
  return hipMallocPitch((void**)memory, pitch, width, height);
}

template <typename T>
hipError_t hipMallocManaged(T** memory, size_t bytes, unsigned flags = hipMemAttachGlobal) {
  return hipMallocManaged((void**)memory, bytes, flags);
}

template <typename T>
hipError_t hipMallocAsync(T** memory, size_t bytes, hipStream_t stream) {
  return hipMallocAsync((void**)memory, bytes, stream);
}

template <typename T>
hipError_t hipHostMalloc(T** memory, size_t bytes, unsigned flags = hipHostMallocDefault) {
  return hipHostMalloc((void**)memory, bytes, flags);
}

template <typename T>
hipError_t hipHostGetDevicePointer(T** device, void* host, unsigned flags) {
  return hipHostGetDevicePointer((void**)device, host, flags);
}
