// Asynchronous work. It is done as soon as it's queued, or with AOTPACK_SIM_DEFER as late and as far out of order as
// HIP allows.
#pragma once

#include "platform.h"
#include "streams.h"

namespace aotpack::sim {

struct Work {
  Work* next;
  Stream* stream;
  void (*perform)(Work&);
  const void* user;  // the module or event that it needs, if any
  void* owned;       // freed with it
  alignas(16) char closure[96];
};

Status submit(const Work& work);

// While its stream has a fault, `body` is dropped.
template <typename Body>
Status enqueue(Stream* stream, const Body& body, const void* user = nullptr, void* owned = nullptr) {
  static_assert(sizeof body <= sizeof Work::closure && __is_trivially_copyable(Body));
  Work work{nullptr, stream, [](Work& self) { (*reinterpret_cast<Body*>(self.closure))(); }, user, owned, {}};
  memcpy(work.closure, &body, sizeof body);
  return submit(work);
}

bool is_queued(const void* user);

// Each does that work, and only what it must follow.
void finish_stream(const Stream& stream);
void finish_device(int device);
void finish_use(const void* user);

// Now and then does some of the work that nobody is waiting for.
void make_progress();

void drop_all_work();

}  // namespace aotpack::sim
