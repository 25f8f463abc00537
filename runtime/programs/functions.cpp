#include "functions.h"

namespace aotpack::programs {

Functions::Functions(const Driver& driver) {
  Resolver exports(driver.library);
  const auto find = [&](auto& entry, const char* hip, const char* cuda) {
    exports.optional(entry, driver.dialect->vendor == Vendor::amd ? hip : cuda);
  };
  find(synchronize_device, "hipDeviceSynchronize", "cuCtxSynchronize");
  find(get_limit, "hipDeviceGetLimit", "cuCtxGetLimit");
  find(set_limit, "hipDeviceSetLimit", "cuCtxSetLimit");
  find(memory_info, "hipMemGetInfo", "cuMemGetInfo_v2");
  find(allocate_managed, "hipMallocManaged", "cuMemAllocManaged");
  find(register_host, "hipHostRegister", "cuMemHostRegister_v2");
  find(unregister_host, "hipHostUnregister", "cuMemHostUnregister");
  find(map_host, "hipHostGetDevicePointer", "cuMemHostGetDevicePointer_v2");
  find(fill_16, "hipMemsetD16Async", "cuMemsetD16Async");
  find(fill_32, "hipMemsetD32Async", "cuMemsetD32Async");
  find(fill_2d, "hipMemset2DAsync", "cuMemsetD2D8Async");
  find(create_priority_stream, "hipStreamCreateWithPriority", "cuStreamCreateWithPriority");
  find(priority_range, "hipDeviceGetStreamPriorityRange", "cuCtxGetStreamPriorityRange");
  find(query_stream, "hipStreamQuery", "cuStreamQuery");
  find(wait_for_event, "hipStreamWaitEvent", "cuStreamWaitEvent");
  find(add_callback, "hipStreamAddCallback", "cuStreamAddCallback");
  find(synchronize_event, "hipEventSynchronize", "cuEventSynchronize");
  find(query_event, "hipEventQuery", "cuEventQuery");
  exports.optional(cuda_pointer_attribute, "cuPointerGetAttribute");
}

}  // namespace aotpack::programs
