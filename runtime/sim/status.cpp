#include "status.h"

#include "api.h"

namespace aotpack::sim {
namespace {

const char* status_name(int status) {
  switch (status) {
#define AOTPACK_ERROR(number, hip, cuda, text) \
  case number:                                 \
    return #hip;
#include "../../backends/include/aotpack/host/errors.inc"
#undef AOTPACK_ERROR
  }
  return "hipErrorUnknown";
}

}  // namespace

void fail(Status status, const char* pattern, ...) {
  Fault& fault = this_thread()->last_fault;
  fault.status = status;
  va_list values;
  va_start(values, pattern);
  vsnprintf(fault.text, sizeof fault.text, pattern, values);
  va_end(values);
  longjmp(end_of_call, 1);
}

Phrase phrase(const char* pattern, ...) {
  Phrase result;
  va_list values;
  va_start(values, pattern);
  vsnprintf(result.text, sizeof result.text, pattern, values);
  va_end(values);
  return result;
}

AOTPACK_SIM_EXPORT const char* hipGetErrorName(int status) { return status_name(status); }

AOTPACK_SIM_EXPORT const char* hipGetErrorString(int status) {
  const os::Lock lock(api_mutex);
  const ThreadState* thread = this_thread();
  const bool has_details = thread && status != hipSuccess && thread->last_fault.status == status;
  return has_details ? thread->last_fault.text : status_name(status);
}

}  // namespace aotpack::sim
