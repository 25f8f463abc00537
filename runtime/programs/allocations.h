// The memory that a program has taken. The drivers' own queries differ from each other, and from release to release.
#pragma once

#include <optional>

#include "cards.h"

namespace aotpack::programs {

struct Allocation {
  enum Kind { device, managed, pinned, registered } kind;
  void* start;
  size_t bytes;
  int card;
};

void note_allocation(const Allocation& allocation);
std::optional<Allocation> allocation_holding(const void* address);

// Releases the allocation that starts there, if it's in device memory or host memory as `on_host` says.
void release_at(void* start, bool on_host);
void unregister_at(void* start);
void release_all(const Current& current);

}  // namespace aotpack::programs
