// A suspended block is a copy of its lanes, their stacks and its shared memory.

#include "block.h"
#include "shared.h"

namespace aotpack::sim {
namespace {

// The bytes follow it.
struct Suspended {
  Suspended* next;
  int shared_parts;

  char* bytes() { return reinterpret_cast<char*>(this + 1); }
};

Suspended *front, *back;
unsigned count;

// The lanes come first, since they say where the rest lies.
template <typename Visit>
void for_each_part(int shared_parts, Visit visit) {
  visit(Range{uintptr_t(&block), uintptr_t(block.lanes + launch.threads)});
  for (const Lane* lane = block.lanes; lane < block.lanes + launch.threads; ++lane)
    if (lane->has_stack()) visit(Range{uintptr_t(lane->saved), lane->stack->top});
  for (int index = 0; index < shared_parts; ++index) visit(shared_memory.parts[index]);
}

void drop_front() {
  Suspended* const dropped = front;
  front = front->next;
  --count;
  free(dropped);
}

}  // namespace

unsigned suspended_blocks() { return count; }

bool suspend_block() {
  size_t size = sizeof(Suspended);
  for_each_part(shared_memory.count, [&](Range part) { size += part.size(); });
  Suspended* const suspended = static_cast<Suspended*>(malloc(size));
  if (!suspended) return false;
  *suspended = {nullptr, shared_memory.count};
  char* bytes = suspended->bytes();
  for_each_part(shared_memory.count, [&](Range part) {
    memcpy(bytes, part.data(), part.size());
    bytes += part.size();
  });
  back = (front ? back->next : front) = suspended;
  ++count;
  return true;
}

void resume_block() {
  const char* bytes = front->bytes();
  for_each_part(front->shared_parts, [&](Range part) {
    memcpy(part.data(), bytes, part.size());
    bytes += part.size();
  });
  shared_memory.poison_from(front->shared_parts, block.poison);
  drop_front();
}

void drop_suspended_blocks() {
  while (front) drop_front();
}

}  // namespace aotpack::sim
