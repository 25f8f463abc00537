// Loading code objects, and checking each launch against them.

#include "api.h"
#include "buffers.h"
#include "code_object.h"
#include "lanes.h"
#include "queue.h"
#include "settings.h"

namespace aotpack::sim {
namespace {

struct Module {
  Module* next;
  int device;
  Packed metadata;  // points into the caller's image, which HIP doesn't copy either
};

struct Function {
  Function* next;
  const Module* module;
  const Kernel* kernel;
  Count block_bound;
};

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
  *function = {function->next, module, kernel, metadata[".max_flat_workgroup_size"].number()};
  return success;
}

Status check_shape(const Function& function, Count blocks, Count threads) {
  const char* name = function.kernel->name;
  if (blocks == 0 || threads == 0)
    return fail(settings.version >= 700 ? invalid_value : invalid_configuration,
                "kernel %s: the grid or block is empty", name);
  if (blocks > settings.max_grid)
    return fail(invalid_configuration, "kernel %s: a grid of %llu blocks is over the device's limit of %llu", name,
                blocks, settings.max_grid);
  if (blocks * threads >> 32)
    return fail(invalid_configuration, "kernel %s: %llu blocks of %llu make 2^32 threads or more", name, blocks,
                threads);
  // AP_BLOCK promises the compiler an exact size. A kernel without it has the greatest bound, and takes any.
  const bool exact = function.block_bound != max_threads;
  if (threads > max_threads || (exact && threads != function.block_bound))
    return fail(launch_failure, "kernel %s is compiled for blocks of %llu threads, and was launched with %llu", name,
                function.block_bound, threads);
  return success;
}

Status check_arguments(const Kernel& kernel, void* const* arguments) {
  for (int index = 0; index < kernel.parameter_count; ++index) {
    if (!arguments || !arguments[index])
      return fail(invalid_value, "kernel %s: argument %d is missing", kernel.name, index);
    const uintptr_t address = pointer_argument(kernel, arguments, index);
    const Buffer* buffer = buffer_near(address);
    if (address && !(buffer && (buffer->pinned || buffer->device == this_thread()->device)))
      return fail(invalid_device_pointer, "kernel %s: argument %d doesn't point to this device's memory", kernel.name,
                  index);
  }
  return success;
}

// HIP takes the arguments' values during the call. This gives one block: their new addresses, then the values.
void** copy_arguments(const Kernel& kernel, void* const* arguments) {
  const auto padded = [](size_t size) { return (size + 15) / 16 * 16; };
  const size_t table_size = padded((kernel.parameter_count + 1) * sizeof(void*));
  size_t size = table_size;
  for (int index = 0; index < kernel.parameter_count; ++index) size += padded(kernel.parameters[index].size);
  void** copies = static_cast<void**>(malloc(size));
  size_t offset = table_size;
  for (int index = 0; copies && index < kernel.parameter_count; offset += padded(kernel.parameters[index++].size))
    copies[index] = memcpy(reinterpret_cast<char*>(copies) + offset, arguments[index], kernel.parameters[index].size);
  return copies;
}

}  // namespace

AOTPACK_SIM_EXPORT Status hipModuleLoadData(Module** module, const void* image) {
  return api_call(__func__, [&] {
    if (!module || !image) return fail(invalid_value, "the image or the result pointer is null");
    const int device = this_thread()->device;
    Packed metadata;
    if (Status status = read_metadata(image, settings.devices[device].target, metadata)) return status;
    *module = modules.create();
    if (!*module) return fail(out_of_memory, "the host is out of memory");
    **module = {(*module)->next, device, metadata};
    return success;
  });
}

AOTPACK_SIM_EXPORT Status hipModuleUnload(Module* module) {
  return api_call(__func__, [&] {
    if (Status status = check(module)) return status;
    if (is_queued(module)) return fail(not_ready, "a kernel of the module is still queued");
    for (Function *function = functions.first, *next; function; function = next) {
      next = function->next;
      if (function->module == module) functions.destroy(function);
    }
    modules.destroy(module);
    if (!modules.first) release_stacks();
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

AOTPACK_SIM_EXPORT Status hipModuleLaunchKernel(Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                                unsigned block_x, unsigned block_y, unsigned block_z,
                                                unsigned shared_bytes, Stream* stream, void** arguments, void** extra) {
  return api_call(__func__, [&] {
    if (!functions.has(function)) return fail(invalid_handle, "the function doesn't exist, or its module was unloaded");
    const Kernel& kernel = *function->kernel;
    if (Status status = check(function->module)) return status;
    if (Status status = resolve(stream)) return status;
    if (grid_y != 1 || grid_z != 1 || block_y != 1 || block_z != 1 || shared_bytes || extra)
      return fail(not_supported, "kernel %s: the stand-in takes only 1-D launches, static shared memory and `params`",
                  kernel.name);
    if (Status status = check_shape(*function, grid_x, block_x)) return status;
    if (Status status = check_arguments(kernel, arguments)) return status;
    void** copies = copy_arguments(kernel, arguments);
    if (!copies) return fail(out_of_memory, "the host is out of memory");
    const Launch launch{&kernel, copies, grid_x, int(block_x)};
    return enqueue(stream, [=] { run(launch, stream->fault); }, function->module, copies);
  });
}

}  // namespace aotpack::sim
