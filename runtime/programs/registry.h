// From the host's handle of a kernel or a device variable to its name on the GPU.
#pragma once

#include "program.h"

namespace aotpack::programs {

const Symbol& kernel_symbol(const void* handle);
const char* variable_name(const void* handle);

}  // namespace aotpack::programs
