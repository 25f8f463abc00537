// The shared memory that this launch has used, which is all that needs poisoning: a package may have far more.
#pragma once

#include "launch.h"

namespace aotpack::sim {

constexpr unsigned max_shared_bytes = 64 << 10;

// Every `extern __shared__` array is this one.
extern "C" char aotpack_sim_dynamic_shared[max_shared_bytes + page_size];

struct SharedMemory {
  Range parts[4096];  // which never overlap
  int count;
  unsigned char poison;

  void poison_from(int first_part, unsigned char with) {
    poison = with;
    for (int index = first_part; index < count; ++index) memset(parts[index].data(), poison, parts[index].size());
  }

  // Adds a part and poisons it, unless it's known already.
  void use(Range part) {
    for (int index = 0; index < count; ++index)
      if (parts[index].begin == part.begin) return;
    if (count == sizeof parts / sizeof *parts)
      stop(hipErrorNotSupported, "it uses more than %d shared variables", count);
    parts[count++] = part;
    poison_from(count - 1, poison);
  }
};

inline SharedMemory shared_memory;

}  // namespace aotpack::sim
