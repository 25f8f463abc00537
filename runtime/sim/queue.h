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
  Count serial;
  void* owned;  // freed with it
  alignas(16) char closure[112];
};

// Rises with each call.
Count next_serial();

Status submit(const Work& work);

// While its stream has a fault, `body` is dropped.
template <typename Body>
Status enqueue(Stream* stream, const Body& body, const void* user = nullptr, void* owned = nullptr) {
  static_assert(sizeof body <= sizeof Work::closure && __is_trivially_copyable(Body));
  Work work{nullptr, stream, [](Work& self) { (*reinterpret_cast<Body*>(self.closure))(); }, user, next_serial(),
            owned,   {}};
  memcpy(work.closure, &body, sizeof body);
  return submit(work);
}

bool is_queued(const void* user);
bool is_busy(const Stream& stream);

// Each does that work, and only what it must follow.
void finish_stream(const Stream& stream);
void finish_device(int device);
void finish_use(const void* user, Count before_serial = ~0ull);

// Now and then does some of the work that nobody is waiting for.
void make_progress();

void drop_all_work();

// As a reset does under Windows: no work is ever done again, and no call says so.
void reset_in_silence();

// Counts a launch towards its stream's submission. One with too many threads trips the watchdog.
void gather_threads(Stream& stream, Count threads);

}  // namespace aotpack::sim
