#include "api.h"

#include "queue.h"

namespace aotpack::sim {
namespace {

Status inject_failure(const char* function) {
  static Count calls;
  static bool lost;

  if (strcmp(function, "hipInit") == 0 && settings.aftermath == Aftermath::lost) lost = false;
  if (lost) return fail(settings.failing_status, "the device was lost because AOTPACK_SIM_FAIL asked for it");
  const bool counts = !settings.failing_function[0] || strcmp(settings.failing_function, function) == 0;
  if (!counts || ++calls != settings.failing_call) return success;
  if (settings.aftermath == Aftermath::dropped) {
    reset_in_silence();
    return success;
  }
  lost = settings.aftermath != Aftermath::none;
  if (lost) drop_all_work();
  return fail(settings.failing_status, "%s failed because AOTPACK_SIM_FAIL asked for it", function);
}

}  // namespace

ThreadState* this_thread() { return static_cast<ThreadState*>(thread_block(sizeof(ThreadState))); }

Status begin_call(const char* function) {
  static bool initialized;

  if (!this_thread()) return out_of_memory;
  if (!initialized) {
    if (Status status = read_settings()) return status;
    initialized = true;
  }
  if (Status status = inject_failure(function)) return status;
  make_progress();
  return success;
}

void end_call(const char* function, Status status) {
  if (!settings.trace) return;
  fprintf(stderr, "sim: %s %d\n", function, status);
  fflush(stderr);
}

}  // namespace aotpack::sim
