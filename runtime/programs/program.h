// What the generated host/program.cpp says about a program.
#pragma once

#include "../package.h"

namespace aotpack::programs {

struct ParameterLayout {
  unsigned offset, size;
};

// A kernel or a device variable.
struct Symbol {
  const char* mangled;  // as the compiler registers it
  int unit;             // the index of its source
  const char* name;     // in the code object
  Span<const ParameterLayout> parameters;
};

// The compiler registers a variable only in the file that defines it. Other files know it by this stand-in.
struct SharedVariable {
  const void* address;
  const char* name;
};

struct Program {
  Package package;
  bool is_exe;
  Span<const Symbol> symbols;
  Span<const SharedVariable> shared_variables;
};

extern const Program this_program;

// From the host's handle of a kernel or a device variable to its name on the GPU.
const Symbol& kernel_symbol(const void* handle);
const char* variable_name(const void* handle);

}  // namespace aotpack::programs
