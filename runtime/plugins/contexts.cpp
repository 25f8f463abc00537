#include "contexts.h"

namespace aotpack::video {
namespace {

struct Shared : OnHeap {
  Shared* next;
  Text device;
  Context* context;
  int64 users;
};

os::Mutex mutex;
Shared* first_shared = nullptr;

}  // namespace

Context* share_context(const char* device, Error& error) {
  const os::Lock lock(mutex);
  for (Shared* shared = first_shared; shared; shared = shared->next) {
    Error fault;
    if (!equal(shared->device.c_str(), device ? device : "") || !shared->context->pool.check_health(fault)) continue;
    ++shared->users;
    return shared->context;
  }
  Context* const context = open_context(this_package, embedded_bundle(), device, error);
  if (!context) return nullptr;
  if (Shared* const shared = new Shared{{}, first_shared, format("{}", device ? device : ""), context, 1}) {
    first_shared = shared;
    return context;
  }
  close_context(context);
  error.out_of_memory();
  return nullptr;
}

void leave_context(Context* context) {
  if (!context) return;
  const os::Lock lock(mutex);
  Shared** link = &first_shared;
  while ((*link)->context != context) link = &(*link)->next;
  Shared* const shared = *link;
  if (--shared->users > 0) return;
  *link = shared->next;
  close_context(context);
  delete shared;
}

}  // namespace aotpack::video
