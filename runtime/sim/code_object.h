// What the real AMD code object says about itself.
#pragma once

#include "aotpack_sim_kernel.h"
#include "msgpack.h"
#include "status.h"

namespace aotpack::sim {

// Finds the metadata of a bare ELF image, and checks that a device of that target could load it.
Status read_metadata(const void* image, const char* device_target, Packed& metadata);

// Empty where the code object has no such kernel.
Packed kernel_metadata(Packed metadata, const char* name);

// Checks that the kernel that we run takes the same arguments as the one that a GPU would.
Status check_parameters(const Kernel& kernel, Packed kernel_metadata);

}  // namespace aotpack::sim
