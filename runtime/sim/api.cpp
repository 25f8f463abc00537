#include "api.h"

#include "queue.h"

namespace aotpack::sim {
namespace {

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

}  // namespace aotpack::sim
