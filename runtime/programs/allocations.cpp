#include "allocations.h"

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

template <typename Fits>
void release_if(void* start, Fits fits, hipError_t otherwise) {
  require_gpu();
  Allocations& allocations = lasting<Allocations>();
  std::unique_lock lock(allocations.mutex);
  const auto found = allocations.by_start.find(start);
  require(found != allocations.by_start.end() && fits(found->second.kind), otherwise);
  const Allocation allocation = found->second;
  allocations.by_start.erase(found);
  lock.unlock();  // the driver waits for the GPU
  check(release_allocation(Current(card_at(allocation.card)), allocation));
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

void release_at(void* start, bool on_host) {
  const auto fits = [&](Allocation::Kind kind) {
    return on_host ? kind == Allocation::pinned : kind == Allocation::device || kind == Allocation::managed;
  };
  release_if(start, fits, hipErrorInvalidValue);
}

void unregister_at(void* start) {
  const auto fits = [](Allocation::Kind kind) { return kind == Allocation::registered; };
  release_if(start, fits, hipErrorHostMemoryNotRegistered);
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
