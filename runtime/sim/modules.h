// Loaded code objects, and their kernels.
#pragma once

#include "msgpack.h"
#include "status.h"
#include "variables.h"

namespace aotpack::sim {

struct Module {
  Module* next;
  int device;
  Packed metadata;  // points into the caller's image, which HIP doesn't copy either
  Globals globals;
};

// The numbers are the real code object's.
struct Function {
  Function* next;
  const Module* module;
  const Kernel* kernel;
  Count block_bound, shared_bytes, scratch_bytes, registers;
};

// Finds the metadata of a bare ELF image, and checks that a device of that target could load it.
Packed read_metadata(const void* image, const char* device_target);

// Empty where the code object has no such kernel.
Packed kernel_metadata(Packed metadata, const char* name);

// Checks that the kernel that we run takes the same arguments as the one that a GPU would.
void check_parameters(const Kernel& kernel, Packed kernel_metadata);

// Checks a caller's handle, and that it's of this thread's device.
void check(const Function* function);

// How many blocks one multiprocessor holds at once.
unsigned occupancy(const Function& function, Count threads, Count dynamic_shared_bytes);

}  // namespace aotpack::sim
