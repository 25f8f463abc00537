#include "api.h"

#include "settings.h"

namespace aotpack::sim {

ThreadState* this_thread() { return static_cast<ThreadState*>(thread_block(sizeof(ThreadState))); }

Status begin_call(const char* function) {
  static bool initialized;
  static Count calls;

  if (!this_thread()) return out_of_memory;
  if (!initialized) {
    if (Status status = read_settings()) return status;
    initialized = true;
  }
  const bool counts = !settings.failing_function[0] || strcmp(settings.failing_function, function) == 0;
  if (counts && ++calls == settings.failing_call)
    return fail(settings.failing_status, "%s failed because AOTPACK_SIM_FAIL asked for it", function);
  return success;
}

}  // namespace aotpack::sim
