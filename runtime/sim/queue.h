// Streams and their work. Work is done as soon as it's queued, or with AOTPACK_SIM_DEFER as late and as far out of
// order as HIP allows.
#pragma once

#include "platform.h"
#include "status.h"

namespace aotpack::sim {

// As on a GPU, a kernel's fault shows only when the host waits for its stream.
struct Stream {
  Stream* next;
  int device;
  bool is_default;
  bool non_blocking;
  Fault fault;  // while there is one, the stream's work is dropped

  // What HIP on Windows would hand to the GPU in one piece. A wait, a query or an event ends it.
  struct {
    Count commands, threads;
  } gathered;
};

// Checks a caller's handle, and replaces null and hipStreamPerThread with the current device's streams for those.
Stream& resolve(Stream* handle);

// Finishes the stream's work, then reports its fault and forgets it, so that one faulty kernel doesn't end a whole
// session of tests.
void synchronize(Stream& stream);

struct Work {
  Work* next;
  Stream* stream;
  void (*perform)(Work&);
  const void* user;  // the module or event that it needs, if any
  Count serial;
  void* owned;  // freed with it
  alignas(16) char closure[112];
};

inline Count last_serial;

void submit(const Work& work);

// While its stream has a fault, `body` is dropped.
template <typename Body>
void enqueue(Stream& stream, const Body& body, const void* user = nullptr, void* owned = nullptr) {
  static_assert(sizeof body <= sizeof Work::closure && __is_trivially_copyable(Body));
  Work work{nullptr, &stream, [](Work& self) { (*reinterpret_cast<Body*>(self.closure))(); }, user, ++last_serial,
            owned,   {}};
  memcpy(work.closure, &body, sizeof body);
  submit(work);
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
