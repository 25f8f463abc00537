// CUDA's host API: HIP's calls under CUDA's names, and here the few places where the two differ.
#pragma once

#include "aotpack/host/cuda_names.h"
#include "hip/hip_runtime_api.h"

// NVIDIA's helper headers look for these guards.
#define __CUDA_RUNTIME_H__
#define __CUDA_RUNTIME_API_H__
#define __DRIVER_TYPES_H__

#define CUDART_VERSION 12000
#define CUDART_CB
#define CUDARTAPI

#define AOTPACK_ERROR(number, hip, cuda, text) constexpr cudaError_t cuda = hip;
#include "aotpack/host/errors.inc"
#undef AOTPACK_ERROR

#define AOTPACK_ATTRIBUTE(number, hip, cuda, field) constexpr cudaDeviceAttr cuda = hip;
#include "aotpack/host/attributes.inc"
#undef AOTPACK_ATTRIBUTE

enum cudaSharedCarveout {
  cudaSharedmemCarveoutDefault = -1,
  cudaSharedmemCarveoutMaxL1 = 0,
  cudaSharedmemCarveoutMaxShared = 100,
};

struct cudaGraphExecUpdateResultInfo {
  cudaGraphExecUpdateResult result;
  cudaGraphNode_t errorNode, errorFromNode;
};

extern "C" {
const char* cudaGetErrorName(cudaError_t error);
cudaError_t cudaDriverGetVersion(int* version);
cudaError_t cudaRuntimeGetVersion(int* version);

// An AMD GPU is described as CUDA source finds it: with warps of 32 lanes, and the capability of __CUDA_ARCH__.
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
}

// CUDA 12's forms, beside the older ones that HIP kept.

inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags = 0) {
  return cudaGraphInstantiateWithFlags(executable, graph, flags);
}

inline cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph,
                                       cudaGraphExecUpdateResultInfo* info) {
  if (!info) return cudaGraphExecUpdate(executable, graph, nullptr, nullptr);
  *info = {};
  return cudaGraphExecUpdate(executable, graph, &info->errorNode, &info->result);
}
