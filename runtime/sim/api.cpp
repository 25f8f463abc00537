#include "api.h"

#include "queue.h"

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

void inject_failure(const char* function) {
  static Count calls;
  static bool lost;

  if (strcmp(function, "hipInit") == 0 && settings.aftermath == Aftermath::lost) lost = false;
  if (lost) fail(settings.failing_status, "the device was lost because AOTPACK_SIM_FAIL asked for it");
  const bool counts = !settings.failing_function[0] || strcmp(settings.failing_function, function) == 0;
  if (!counts || ++calls != settings.failing_call) return;
  if (settings.aftermath == Aftermath::dropped) return reset_in_silence();
  lost = settings.aftermath != Aftermath::none;
  if (lost) drop_all_work();
  fail(settings.failing_status, "%s failed because AOTPACK_SIM_FAIL asked for it", function);
}

Status attempt(const char* function, void (*body)(void*), void* closure) {
  static bool initialized;

  if (!this_thread()) return hipErrorOutOfMemory;
  if (setjmp(end_of_call)) return this_thread()->last_fault.status;
  if (!initialized) fail_if(read_settings());
  initialized = true;
  inject_failure(function);
  make_progress();
  body(closure);
  return hipSuccess;
}

}  // namespace

ThreadState* this_thread() { return static_cast<ThreadState*>(thread_block(sizeof(ThreadState))); }

Status api_call(const char* function, void (*body)(void*), void* closure) {
  const os::Lock lock(api_mutex);
  const Status status = attempt(function, body, closure);
  if (settings.trace) {
    fprintf(stderr, "sim: %s %d\n", function, status);
    fflush(stderr);
  }
  return status;
}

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
