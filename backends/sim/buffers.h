// What hipMalloc and hipHostMalloc hand out.
#pragma once

#include "platform.h"

namespace aotpack::sim {

constexpr size_t device_memory_size = size_t(64) << 30;

// A NaN in every float type.
constexpr unsigned char poison_byte = 0xff;

struct Buffer {
  Buffer* next;
  Range bytes;
  Range guarded;  // near enough that a stray access can be put down to this buffer
  int device;
  bool pinned;     // host memory
  bool* poisoned;  // per page of `guarded`
};

Buffer* buffer_near(uintptr_t address);

// Poisons the pages of `range` that nothing has used yet. Every use of device memory passes through the stand-in, so
// poisoning can wait until then, and a huge buffer costs only what is touched.
void prepare(Buffer& buffer, Range range);

}  // namespace aotpack::sim
