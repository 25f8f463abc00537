// Clang gives each source a static constructor that calls the __hipRegister functions.
#include <string.h>

#include <unordered_map>

#include "program.h"
#include "status.h"

namespace aotpack::programs {
namespace {

// Where HIP has a source's GPU code, we have its index.
struct FatBinary {
  unsigned magic, version;
  const int* unit;
};

// Filled before `main` or while the DLL loads, and only read afterwards.
struct Registry {
  std::unordered_map<const void*, const Symbol*> kernels;
  std::unordered_map<const void*, const char*> variables;
};

// What several sources define alike, as a template's instance, is listed under just one of them.
const Symbol* find_symbol(const FatBinary& source, const char* mangled) {
  const Symbol* found = nullptr;
  for (const Symbol& symbol : this_program.symbols)
    if (strcmp(symbol.mangled, mangled) == 0 && (!found || symbol.unit == *source.unit)) found = &symbol;
  return found;
}

}  // namespace

const Symbol& kernel_symbol(const void* handle) {
  const auto& kernels = lasting<Registry>().kernels;
  const auto found = kernels.find(handle);
  require(found != kernels.end(), hipErrorInvalidDeviceFunction);
  return *found->second;
}

const char* variable_name(const void* handle) {
  const auto& variables = lasting<Registry>().variables;
  if (const auto found = variables.find(handle); found != variables.end()) return found->second;
  for (const SharedVariable& variable : this_program.shared_variables)
    if (variable.address == handle) return variable.name;
  throw hipErrorInvalidSymbol;
}

extern "C" {

const FatBinary* __hipRegisterFatBinary(const FatBinary* source) { return source; }

void __hipUnregisterFatBinary(const FatBinary*) {}

int __hipRegisterFunction(const FatBinary* source, const void* handle, const char*, const char* mangled, int, void*,
                          void*, void*, void*, int*) {
  if (const Symbol* const kernel = find_symbol(*source, mangled)) lasting<Registry>().kernels[handle] = kernel;
  return 0;
}

void __hipRegisterVar(const FatBinary* source, const void* handle, const char*, const char* mangled, int, size_t, int,
                      int) {
  const Symbol* const variable = find_symbol(*source, mangled);  // a const one isn't listed
  lasting<Registry>().variables[handle] = variable ? variable->name : mangled;
}

}  // extern "C"

}  // namespace aotpack::programs
