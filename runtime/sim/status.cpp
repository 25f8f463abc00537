#include "status.h"

#include "api.h"

namespace aotpack::sim {
namespace {

const char* status_name(int status) {
  switch (status) {
    case success:
      return "hipSuccess";
    case invalid_value:
      return "hipErrorInvalidValue";
    case out_of_memory:
      return "hipErrorOutOfMemory";
    case not_initialized:
      return "hipErrorNotInitialized";
    case invalid_configuration:
      return "hipErrorInvalidConfiguration";
    case invalid_pitch:
      return "hipErrorInvalidPitchValue";
    case invalid_device_pointer:
      return "hipErrorInvalidDevicePointer";
    case invalid_device_function:
      return "hipErrorInvalidDeviceFunction";
    case no_device:
      return "hipErrorNoDevice";
    case invalid_device:
      return "hipErrorInvalidDevice";
    case invalid_image:
      return "hipErrorInvalidImage";
    case no_binary_for_gpu:
      return "hipErrorNoBinaryForGpu";
    case invalid_handle:
      return "hipErrorInvalidHandle";
    case not_found:
      return "hipErrorNotFound";
    case not_ready:
      return "hipErrorNotReady";
    case illegal_address:
      return "hipErrorIllegalAddress";
    case launch_timeout:
      return "hipErrorLaunchTimeOut";
    case already_registered:
      return "hipErrorHostMemoryAlreadyRegistered";
    case not_registered:
      return "hipErrorHostMemoryNotRegistered";
    case cooperative_launch_too_large:
      return "hipErrorCooperativeLaunchTooLarge";
    case launch_failure:
      return "hipErrorLaunchFailure";
    case not_supported:
      return "hipErrorNotSupported";
    default:
      return "hipErrorUnknown";
  }
}

}  // namespace

Status fail(Status status, const char* pattern, ...) {
  Fault& fault = this_thread()->last_fault;
  fault.status = status;
  va_list values;
  va_start(values, pattern);
  format(fault.text, sizeof fault.text, pattern, values);
  va_end(values);
  return status;
}

void append(Fault& fault, const char* pattern, ...) {
  const size_t length = strlen(fault.text);
  va_list values;
  va_start(values, pattern);
  format(fault.text + length, sizeof fault.text - length, pattern, values);
  va_end(values);
}

Phrase phrase(const char* pattern, ...) {
  Phrase result;
  va_list values;
  va_start(values, pattern);
  format(result.text, sizeof result.text, pattern, values);
  va_end(values);
  return result;
}

AOTPACK_SIM_EXPORT const char* hipGetErrorName(int status) { return status_name(status); }

AOTPACK_SIM_EXPORT const char* hipGetErrorString(int status) {
  lock();
  const ThreadState* thread = this_thread();
  unlock();
  const bool has_details = thread && status != success && thread->last_fault.status == status;
  return has_details ? thread->last_fault.text : status_name(status);
}

}  // namespace aotpack::sim
