// Launches of hand-written kernels. Drivers refuse a bad one with a number that differs by version, or not at all, so
// each is checked here first.
#pragma once

#include "../calls/context.h"
#include "api.h"

namespace aotpack {

// A kernel that is loaded on a device, which must be current.
struct LoadedKernel {
  const Device& device;
  void* handle;
  const char* name;
};

// How many of the launch's blocks one multiprocessor holds at a time. The grid is ignored.
bool blocks_per_multiprocessor(const LoadedKernel& kernel, const Launch& launch, int& blocks, Error& error);

// Checks the sizes and the shared memory, and for a cooperative launch that the device can run all of it at once. Then
// queues it on its stream. No extent may be 0.
bool queue_launch(Lease& lease, const LoadedKernel& kernel, const Launch& launch, void** arguments);

bool queue_fill(Lease& lease, void* memory, unsigned char value, int64 bytes);

}  // namespace aotpack
