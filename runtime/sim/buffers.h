// What hipMalloc and hipHostMalloc hand out.
#pragma once

#include "platform.h"

namespace aotpack::sim {

// A NaN in every float type.
constexpr unsigned char poison_byte = 0xff;

// Pinned and registered memory are the host's, and managed memory is both sides'.
enum class Memory { device, variable, managed, pinned, registered };

struct Buffer {
  Buffer* next;
  Range bytes;
  Range guarded;  // near enough that a stray access can be put down to this buffer
  int device;
  Memory kind;
  bool* poisoned;  // per page of `guarded`; null where the memory isn't ours

  bool is_seen_by_host() const { return kind >= Memory::managed; }
  bool is_seen_by(int other_device) const { return is_seen_by_host() || device == other_device; }
};

// Both give null if the host is out of memory.
Buffer* create_buffer(size_t size, Memory kind, int device);
Buffer* adopt_buffer(Range bytes, Memory kind, int device);
void destroy_buffer(Buffer* buffer);

Buffer* buffer_near(uintptr_t address);

// Poisons the pages of `range` that nothing has used yet. Every use of device memory passes through the stand-in, so
// poisoning can wait until then, and a huge buffer costs only what is touched.
void prepare(Buffer& buffer, Range range);

}  // namespace aotpack::sim
