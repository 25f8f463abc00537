// The driver's functions that only whole programs need. Any may be null.
#pragma once

#include "../driver/driver.h"

namespace aotpack::programs {

struct Export {
  void* address;

  template <typename Function>
  operator Function*() const {
    return reinterpret_cast<Function*>(address);
  }
};

struct Functions {
  const Driver& driver;

  Export find(const char* hip, const char* cuda) const {
    const char* const name = driver.dialect->vendor == Vendor::amd ? hip : cuda;
    return {name ? os::find_symbol(driver.library, name) : nullptr};
  }

  int (*synchronize_device)() = find("hipDeviceSynchronize", "cuCtxSynchronize");
  int (*get_limit)(size_t* value, int limit) = find("hipDeviceGetLimit", "cuCtxGetLimit");
  int (*set_limit)(int limit, size_t value) = find("hipDeviceSetLimit", "cuCtxSetLimit");
  int (*memory_info)(size_t* free, size_t* total) = find("hipMemGetInfo", "cuMemGetInfo_v2");
  int (*allocate_managed)(void** memory, size_t bytes, unsigned flags) = find("hipMallocManaged", "cuMemAllocManaged");
  int (*register_host)(void* memory, size_t bytes, unsigned flags) = find("hipHostRegister", "cuMemHostRegister_v2");
  int (*unregister_host)(void* memory) = find("hipHostUnregister", "cuMemHostUnregister");
  int (*map_host)(void** device, void* host, unsigned flags) = find("hipHostGetDevicePointer",
                                                                    "cuMemHostGetDevicePointer_v2");
  int (*fill_16)(void* memory, unsigned short value, size_t count, void* stream) = find("hipMemsetD16Async",
                                                                                        "cuMemsetD16Async");
  int (*fill_32)(void* memory, int value, size_t count, void* stream) = find("hipMemsetD32Async", "cuMemsetD32Async");
  int (*fill_2d)(void* memory, size_t pitch, int byte, size_t width, size_t rows,
                 void* stream) = find("hipMemset2DAsync", "cuMemsetD2D8Async");
  int (*create_priority_stream)(void** stream, unsigned flags, int priority) = find("hipStreamCreateWithPriority",
                                                                                    "cuStreamCreateWithPriority");
  int (*priority_range)(int* least, int* greatest) = find("hipDeviceGetStreamPriorityRange",
                                                          "cuCtxGetStreamPriorityRange");
  int (*query_stream)(void* stream) = find("hipStreamQuery", "cuStreamQuery");
  int (*wait_for_event)(void* stream, void* event, unsigned flags) = find("hipStreamWaitEvent", "cuStreamWaitEvent");
  int (*add_callback)(void* stream, void (*callback)(void* stream, int status, void* data), void* data,
                      unsigned flags) = find("hipStreamAddCallback", "cuStreamAddCallback");
  int (*synchronize_event)(void* event) = find("hipEventSynchronize", "cuEventSynchronize");
  int (*query_event)(void* event) = find("hipEventQuery", "cuEventQuery");
  int (*cuda_pointer_attribute)(void* value, int attribute, const void* pointer) = find(nullptr,
                                                                                        "cuPointerGetAttribute");
};

}  // namespace aotpack::programs
