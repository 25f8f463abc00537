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

// Releases the allocation that starts there, which must be of one of these kinds.
void release_at(void* start, std::initializer_list<Allocation::Kind> kinds,
                hipError_t otherwise = hipErrorInvalidValue);
void release_all(const Current& current);

}  // namespace aotpack::programs
