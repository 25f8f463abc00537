// Devices. A program sees the GPUs that it has code for, the best one first, or only the one that AOTPACK_DEVICE names.
#pragma once

#include <stddef.h>

#include "errors.h"

// The layout is ours: it's filled field by field from whichever driver is loaded.
struct hipDeviceProp_t {
  char name[256];
  char gcnArchName[256];  // gfx1031, gfx90a:sramecc+:xnack-, sm_90
  size_t totalGlobalMem, totalConstMem, memPitch, textureAlignment;
  size_t sharedMemPerBlock, sharedMemPerBlockOptin;
  size_t sharedMemPerMultiprocessor, maxSharedMemoryPerMultiProcessor;  // CUDA's name and HIP's
  int major, minor;
  int warpSize, multiProcessorCount;
  int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3];
  int maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor;
  int regsPerBlock, regsPerMultiprocessor;
  int clockRate, memoryClockRate;  // kHz
  int memoryBusWidth, l2CacheSize;
  int pciDomainID, pciBusID, pciDeviceID;
  int computeMode, asyncEngineCount;
  int integrated, isMultiGpuBoard, tccDriver, ECCEnabled, kernelExecTimeoutEnabled;
  int deviceOverlap, concurrentKernels, cooperativeLaunch, streamPrioritiesSupported, computePreemptionSupported;
  int canMapHostMemory, unifiedAddressing, managedMemory, concurrentManagedAccess, pageableMemoryAccess;
  int memoryPoolsSupported;

  // Always 0: we offer no textures, and no launches across devices.
  int maxTexture1D, maxTexture2D[2], maxTexture3D[3], maxTexture1DLayered[2], maxTexture2DLayered[3];
  size_t texturePitchAlignment, surfaceAlignment;
  int cooperativeMultiDeviceLaunch;
};

enum hipDeviceAttribute_t {
#define AOTPACK_ATTRIBUTE(number, hip, cuda, field) hip = number,
#include "attributes.inc"
#undef AOTPACK_ATTRIBUTE
};

enum hipComputeMode {
  hipComputeModeDefault,
  hipComputeModeExclusive,
  hipComputeModeProhibited,
  hipComputeModeExclusiveProcess,
};

enum hipFuncCache_t {
  hipFuncCachePreferNone,
  hipFuncCachePreferShared,
  hipFuncCachePreferL1,
  hipFuncCachePreferEqual,
};

enum hipSharedMemConfig { hipSharedMemBankSizeDefault, hipSharedMemBankSizeFourByte, hipSharedMemBankSizeEightByte };

enum hipLimit_t { hipLimitStackSize, hipLimitPrintfFifoSize, hipLimitMallocHeapSize };

using hipDevice_t = int;

#define hipCpuDeviceId (-1)
#define hipInvalidDeviceId (-2)

#define hipDeviceScheduleAuto 0x0
#define hipDeviceScheduleSpin 0x1
#define hipDeviceScheduleYield 0x2
#define hipDeviceScheduleBlockingSync 0x4
#define hipDeviceMapHost 0x8

extern "C" {
hipError_t hipInit(unsigned flags);
hipError_t hipDriverGetVersion(int* version);
hipError_t hipRuntimeGetVersion(int* version);
hipError_t hipGetDeviceCount(int* count);
hipError_t hipGetDevice(int* device);
hipError_t hipSetDevice(int device);
hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device);
hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device);
hipError_t hipDeviceGetName(char* name, int size, hipDevice_t device);
hipError_t hipDeviceGetLimit(size_t* value, hipLimit_t limit);
hipError_t hipDeviceSetLimit(hipLimit_t limit, size_t value);
hipError_t hipDeviceSynchronize();
hipError_t hipDeviceReset();

// No GPU reaches another's memory, so programs take their path through hipMemcpyPeer.
hipError_t hipDeviceCanAccessPeer(int* can, int device, int peer);
hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags);
hipError_t hipDeviceDisablePeerAccess(int peer);
}

// Hints, which change no result.
inline hipError_t hipSetDeviceFlags(unsigned) { return hipSuccess; }
inline hipError_t hipDeviceSetCacheConfig(hipFuncCache_t) { return hipSuccess; }
inline hipError_t hipDeviceSetSharedMemConfig(hipSharedMemConfig) { return hipSuccess; }
inline hipError_t hipProfilerStart() { return hipSuccess; }
inline hipError_t hipProfilerStop() { return hipSuccess; }
