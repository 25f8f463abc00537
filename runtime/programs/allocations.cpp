#include "allocations.h"

#include <algorithm>
#include <map>

namespace aotpack::programs {
namespace {

struct Allocations {
  std::mutex mutex;
  std::map<const void*, Allocation> by_start;
};

int release_allocation(const Current& current, const Allocation& allocation) {
  if (allocation.kind == Allocation::registered) return current.functions.unregister_host(allocation.start);
  return (allocation.kind == Allocation::pinned ? current.driver.release_pinned
                                                : current.driver.release)(allocation.start);
}

}  // namespace

void note_allocation(const Allocation& allocation) {
  Allocations& allocations = lasting<Allocations>();
  const std::lock_guard lock(allocations.mutex);
  allocations.by_start.insert_or_assign(allocation.start, allocation);
}

std::optional<Allocation> allocation_holding(const void* address) {
  Allocations& allocations = lasting<Allocations>();
  const std::lock_guard lock(allocations.mutex);
  auto next = allocations.by_start.upper_bound(address);
  if (next == allocations.by_start.begin()) return {};
  const Allocation& allocation = (--next)->second;
  if (address >= static_cast<const char*>(allocation.start) + allocation.bytes) return {};
  return allocation;
}

void release_at(void* start, std::initializer_list<Allocation::Kind> kinds, hipError_t otherwise) {
  require_gpu();
  Allocations& allocations = lasting<Allocations>();
  std::unique_lock lock(allocations.mutex);
  const auto found = allocations.by_start.find(start);
  require(found != allocations.by_start.end() && std::ranges::count(kinds, found->second.kind), otherwise);
  const Allocation allocation = found->second;
  allocations.by_start.erase(found);
  lock.unlock();  // the driver waits for the GPU
  check(release_allocation(Current(card_at(allocation.card)), allocation));
}

void release_all(const Current& current) {
  Allocations& allocations = lasting<Allocations>();
  const std::lock_guard lock(allocations.mutex);
  std::erase_if(allocations.by_start, [&](const auto& entry) {
    if (entry.second.card != current.card.ordinal) return false;
    release_allocation(current, entry.second);
    return true;
  });
}

}  // namespace aotpack::programs
