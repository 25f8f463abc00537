// As on a GPU, a kernel's fault shows only when the host waits for its stream.
#pragma once

#include "status.h"

namespace aotpack::sim {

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
Status resolve(Stream*& stream);

// Finishes the stream's work, then reports its fault and forgets it, so that one faulty kernel doesn't end a whole
// session of tests.
Status synchronize(Stream& stream);

}  // namespace aotpack::sim
