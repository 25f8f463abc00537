// The driver table, from the CUDA driver API. We work in the primary context, so memory is shared with other libraries.
#include "driver.h"

namespace aotpack {
namespace cuda {

// CUdevice_attribute
enum Attribute {
  max_grid_dim_x = 5,
  warp_size = 10,
  multiprocessor_count = 16,
  integrated = 18,
  compute_capability_major = 75,
  compute_capability_minor = 76,
};

// CUmemorytype
enum MemoryType { host_memory = 1, device_memory = 2 };

// CUDA_MEMCPY2D
struct Copy2d {
  struct Side {
    size_t x, y;
    int memory_type;
    const void* host;
    const void* device;
    void* array;
    size_t pitch;
  } from, to;
  size_t width, rows;
};

void resolve(Driver& driver, Resolver& exports) {
  exports.required(driver.init, "cuInit");
  exports.required(driver.device_count, "cuDeviceGetCount");
  exports.required(driver.load_module, "cuModuleLoadData");
  exports.required(driver.unload_module, "cuModuleUnload");
  exports.required(driver.find_kernel, "cuModuleGetFunction");
  exports.required(driver.launch, "cuLaunchKernel");
  exports.required(driver.allocate, "cuMemAlloc_v2");
  exports.required(driver.release, "cuMemFree_v2");
  exports.required(driver.allocate_pinned, "cuMemHostAlloc");
  exports.required(driver.release_pinned, "cuMemFreeHost");
  exports.required(driver.create_stream, "cuStreamCreate");
  exports.required(driver.synchronize, "cuStreamSynchronize");
  exports.required(driver.destroy_stream, "cuStreamDestroy_v2");
  exports.optional(driver.version, "cuDriverGetVersion");
  exports.optional(driver.create_event, "cuEventCreate");
  exports.optional(driver.record_event, "cuEventRecord");
  exports.optional(driver.elapsed_milliseconds, "cuEventElapsedTime");
  exports.optional(driver.destroy_event, "cuEventDestroy_v2");
  exports.optional(driver.find_variable, "cuModuleGetGlobal_v2");
  exports.optional(driver.launch_cooperative, "cuLaunchCooperativeKernel");
  exports.optional(driver.occupancy, "cuOccupancyMaxActiveBlocksPerMultiprocessor");
  exports.optional(driver.kernel_attribute, "cuFuncGetAttribute");
  exports.optional(driver.device_attribute, "cuDeviceGetAttribute");
  exports.optional(driver.fill, "cuMemsetD8Async");
  exports.optional(driver.cuda.set_kernel_attribute, "cuFuncSetAttribute");
  exports.required(driver.cuda.get_device, "cuDeviceGet");
  exports.required(driver.cuda.name, "cuDeviceGetName");
  exports.required(driver.cuda.attribute, "cuDeviceGetAttribute");
  exports.required(driver.cuda.total_memory, "cuDeviceTotalMem_v2");
  exports.required(driver.cuda.retain_context, "cuDevicePrimaryCtxRetain");
  exports.required(driver.cuda.release_context, "cuDevicePrimaryCtxRelease_v2");
  exports.required(driver.cuda.get_context, "cuCtxGetCurrent");
  exports.required(driver.cuda.set_context, "cuCtxSetCurrent");
  exports.required(driver.cuda.copy, "cuMemcpyAsync");
  exports.required(driver.cuda.copy_2d, "cuMemcpy2DAsync_v2");
  exports.required(driver.cuda.error_name, "cuGetErrorName");
  exports.required(driver.cuda.error_string, "cuGetErrorString");
}

Text version(const Driver& driver) {
  int number = 0;
  if (!driver.version || driver.version(&number) != 0) return format("CUDA");
  return format("CUDA {}.{}", number / 1000, number % 1000 / 10);
}

Text explain(const Driver& driver, int code) {
  const char* name = nullptr;
  const char* details = nullptr;
  driver.cuda.error_name(code, &name);
  driver.cuda.error_string(code, &details);
  return error_words(code, name, details);
}

int describe(const Driver& driver, Gpu& gpu) {
  int device = 0;
  size_t memory = 0;
  int code = driver.cuda.get_device(&device, gpu.index);
  if (code == 0) code = driver.cuda.name(gpu.name, sizeof gpu.name - 1, device);
  if (code == 0) code = driver.cuda.total_memory(&memory, device);
  const auto attribute = [&](Attribute which) {
    int value = 0;
    if (code == 0) code = driver.cuda.attribute(&value, which, device);
    return value;
  };
  const int capability = attribute(compute_capability_major) * 10 + attribute(compute_capability_minor);
  copy_text(gpu.target, format("sm_{}", capability).c_str());
  gpu.integrated = attribute(integrated) != 0;
  gpu.wave_size = attribute(warp_size);
  gpu.compute_units = gpu.multiprocessors = attribute(multiprocessor_count);
  gpu.max_blocks = attribute(max_grid_dim_x);
  gpu.memory = memory;
  return code;
}

int attach(const Driver& driver, Gpu& gpu) {
  int device = 0;
  if (const int code = driver.cuda.get_device(&device, gpu.index)) return code;
  return driver.cuda.retain_context(&gpu.cuda_context, device);
}

void detach(const Driver& driver, Gpu& gpu) {
  int device = 0;
  if (gpu.cuda_context && driver.cuda.get_device(&device, gpu.index) == 0) driver.cuda.release_context(device);
  gpu.cuda_context = nullptr;
}

int enter(const Driver& driver, const Gpu& gpu, void*& previous) {
  if (const int code = driver.cuda.get_context(&previous)) return code;
  return previous == gpu.cuda_context ? 0 : driver.cuda.set_context(gpu.cuda_context);
}

void leave(const Driver& driver, const Gpu& gpu, void* previous) {
  if (previous != gpu.cuda_context) driver.cuda.set_context(previous);
}

Copy2d::Side side(const void* address, bool on_device, size_t pitch) {
  if (on_device) return {0, 0, device_memory, nullptr, address, nullptr, pitch};
  return {0, 0, host_memory, address, nullptr, nullptr, pitch};
}

int copy(const Driver& driver, const Copy& copy, void* stream) {
  if (copy.rows == 1) return driver.cuda.copy(copy.to, copy.from, copy.width, stream);
  const Copy2d description = {side(copy.from, copy.from_device, copy.from_pitch),
                              side(copy.to, copy.to_device, copy.to_pitch), copy.width, copy.rows};
  return driver.cuda.copy_2d(&description, stream);
}

}  // namespace cuda

const Dialect cuda_dialect = {Vendor::nvidia, "cuda",       cuda_memory,  cuda::resolve, cuda::version, cuda::explain,
                              cuda::describe, cuda::attach, cuda::detach, cuda::enter,   cuda::leave,   cuda::copy};

}  // namespace aotpack
