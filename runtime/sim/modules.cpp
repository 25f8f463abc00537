#include "modules.h"

#include "api.h"
#include "code_object.h"
#include "queue.h"
#include "shared.h"
#include "stacks.h"

namespace aotpack::sim {
namespace {

Registry<Module> modules;
Registry<Function> functions;

Status check(const Module* module) {
  if (!modules.has(module)) return fail(invalid_handle, "the module doesn't exist, or was unloaded");
  const int device = this_thread()->device;
  if (module->device == device) return success;
  return fail(invalid_device, "the module is of device %d, but this thread's device is %d", module->device, device);
}

const Kernel* compiled_kernel(const char* name, Count wave_size) {
  const Kernel* const* kernel = wave_size == 64 ? wave64_kernels : wave32_kernels;
  while (*kernel && strcmp((*kernel)->name, name) != 0) ++kernel;
  return *kernel;
}

Status get_function(Function*& function, const Module* module, const char* name) {
  const Packed metadata = kernel_metadata(module->metadata, name);
  if (!metadata) return fail(not_found, "the code object has no kernel %s", name);
  const Count wave_size = metadata[".wavefront_size"].number();
  const Kernel* kernel = compiled_kernel(name, wave_size);
  if (!kernel)
    return fail(not_found, "the stand-in has no kernel %s for waves of %llu: it was built for another package", name,
                wave_size);
  if (Status status = check_parameters(*kernel, metadata)) return status;

  for (function = functions.first; function; function = function->next)
    if (function->module == module && function->kernel == kernel) return success;
  function = functions.create();
  if (!function) return fail(out_of_memory, "the host is out of memory");
  *function = {function->next,
               module,
               kernel,
               metadata[".max_flat_workgroup_size"].number(),
               metadata[".group_segment_fixed_size"].number(),
               metadata[".private_segment_fixed_size"].number(),
               metadata[".vgpr_count"].number()};
  return success;
}

void unload(Module* module) {
  for (Function *function = functions.first, *next; function; function = next) {
    next = function->next;
    if (function->module == module) functions.destroy(function);
  }
  module->globals.close();
  modules.destroy(module);
  if (!modules.first) release_stacks();
}

}  // namespace

Status check(const Function* function) {
  if (!functions.has(function)) return fail(invalid_handle, "the function doesn't exist, or its module was unloaded");
  return check(function->module);
}

// Threads, registers and shared memory each set a limit. A real device also rounds them up, and has limits of its own.
unsigned occupancy(const Function& function, Count threads, Count dynamic_shared_bytes) {
  const Count wave_size = function.kernel->wave_size, lanes = (threads + wave_size - 1) / wave_size * wave_size;
  if (threads > function.block_bound || dynamic_shared_bytes > max_shared_bytes) return 0;
  Count blocks = threads_per_processor / lanes;
  const auto limit = [&](Count available, Count needed) {
    if (needed && available / needed < blocks) blocks = available / needed;
  };
  limit(registers_per_processor, function.registers * lanes);
  if (blocks == 0) blocks = 1;  // the compiler made sure that a block's registers fit
  limit(max_shared_bytes, function.shared_bytes + dynamic_shared_bytes);
  return blocks;
}

AOTPACK_SIM_EXPORT Status hipModuleLoadData(Module** module, const void* image) {
  return api_call(__func__, [&] {
    if (!module || !image) return fail(invalid_value, "the image or the result pointer is null");
    const int device = this_thread()->device;
    Packed metadata;
    if (Status status = read_metadata(image, settings.devices[device].target, metadata)) return status;
    *module = modules.create();
    if (!*module) return fail(out_of_memory, "the host is out of memory");
    **module = {(*module)->next, device, metadata, {}};
    if ((*module)->globals.open(settings.devices[device].wave_size, device)) return success;
    unload(*module);
    return fail(out_of_memory, "the host has no memory for the module's variables");
  });
}

AOTPACK_SIM_EXPORT Status hipModuleUnload(Module* module) {
  return api_call(__func__, [&] {
    if (Status status = check(module)) return status;
    if (is_queued(module)) return fail(not_ready, "a kernel of the module is still queued");
    if (module->globals.any()) finish_device(module->device);  // a copy may be on its way to one
    unload(module);
    return success;
  });
}

AOTPACK_SIM_EXPORT Status hipModuleGetFunction(Function** function, Module* module, const char* name) {
  return api_call(__func__, [&] {
    if (!function || !name) return fail(invalid_value, "the name or the result pointer is null");
    if (Status status = check(module)) return status;
    return get_function(*function, module, name);
  });
}

AOTPACK_SIM_EXPORT Status hipModuleGetGlobal(void** address, size_t* size, Module* module, const char* name) {
  return api_call(__func__, [&] {
    if (!name) return fail(invalid_value, "the name is null");
    if (Status status = check(module)) return status;
    const Buffer* buffer = module->globals.find(name);
    if (!buffer) return fail(not_found, "the code object has no variable %s", name);
    if (address) *address = buffer->bytes.data();
    if (size) *size = buffer->bytes.size();
    return success;
  });
}

AOTPACK_SIM_EXPORT Status hipFuncGetAttribute(int* value, int attribute, Function* function) {
  return api_call(__func__, [&] {
    if (Status status = check(function)) return status;
    const Count dynamic_shared = max_shared_bytes - function->shared_bytes;
    // In the order of hipFunction_attribute. The zeros mean something only on NVIDIA.
    const Count values[] = {function->block_bound,
                            function->shared_bytes,
                            0,
                            function->scratch_bytes,
                            function->registers,
                            0,
                            0,
                            0,
                            dynamic_shared,
                            0};
    if (unsigned(attribute) >= sizeof values / sizeof *values)
      return fail(invalid_value, "%d is not an attribute of a kernel", attribute);
    return give(value, values[attribute]);
  });
}

AOTPACK_SIM_EXPORT Status hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function* function,
                                                                             int threads, size_t shared_bytes) {
  return api_call(__func__, [&] {
    if (Status status = check(function)) return status;
    if (threads <= 0) return fail(invalid_value, "a block of %d threads is empty", threads);
    return give(blocks, occupancy(*function, threads, shared_bytes));
  });
}

}  // namespace aotpack::sim
