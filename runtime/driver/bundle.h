// kernels.bin: a clang offload bundle with one AMD code object or PTX text per target.
#pragma once

#include "../base/error.h"
#include "../base/list.h"

namespace aotpack {

enum class Vendor { amd, nvidia };

struct Code {
  Vendor vendor;
  char target[64];  // gfx1031, gfx90a:xnack-, sm_75
  Bytes image;
  int object_version;  // AMD only
};

// Lists the code in a bundle, which must outlive the list. Everything that a driver will index is bounds-checked,
// since the driver gets no length. `origin` names the bundle in messages.
bool read_bundle(Bytes bundle, const char* origin, List<Code>& codes, Error& error);

// Whether code built for a target runs on an AMD GPU: the same processor, with each setting that the code asks for.
bool amd_target_fits(const char* code_target, const char* gpu_target);

// The code for a GPU, or null. For NVIDIA that is the newest PTX that the GPU can run.
const Code* find_code(const List<Code>& codes, Vendor vendor, const char* gpu_target);

}  // namespace aotpack
