#include "allocations.h"

#include <algorithm>
#include <map>

namespace aotpack::programs {
namespace {

using Allocations = Locked<std::map<const void*, Allocation>>;  // by their starts

int release_allocation(const Current& current, const Allocation& allocation) {
  if (allocation.kind == Allocation::registered) return current.functions.unregister_host(allocation.start);
  return (allocation.kind == Allocation::pinned ? current.driver.release_pinned
                                                : current.driver.release)(allocation.start);
}

Allocation take(void* start, std::initializer_list<Allocation::Kind> kinds, hipError_t otherwise) {
  const Allocations allocations;
  const auto found = allocations.all.find(start);
  require(found != allocations.all.end() && std::ranges::count(kinds, found->second.kind), otherwise);
  return allocations.all.extract(found).mapped();
}

}  // namespace

void note_allocation(const Allocation& allocation) { Allocations().all.insert_or_assign(allocation.start, allocation); }

std::optional<Allocation> allocation_holding(const void* address) {
  const Allocations allocations;
  auto next = allocations.all.upper_bound(address);
  if (next == allocations.all.begin()) return {};
  const Allocation& allocation = (--next)->second;
  if (address >= static_cast<const char*>(allocation.start) + allocation.bytes) return {};
  return allocation;
}

void release_at(void* start, std::initializer_list<Allocation::Kind> kinds, hipError_t otherwise) {
  require_gpu();
  const Allocation allocation = take(start, kinds, otherwise);  // and unlock, since the driver waits for the GPU
  check(release_allocation(Current(card_at(allocation.card)), allocation));
}

void release_all(const Current& current) {
  std::erase_if(Allocations().all, [&](const auto& entry) {
    if (entry.second.card != current.card.ordinal) return false;
    release_allocation(current, entry.second);
    return true;
  });
}

}  // namespace aotpack::programs
