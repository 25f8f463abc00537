// The stacks that lanes run on.
#include "block.h"

namespace aotpack::sim {
namespace {

constexpr size_t stack_size = 512 << 10;  // more than any AMD target's scratch memory for a lane

Stack stacks[max_threads];

}  // namespace

Stack* free_stacks;

bool map_stacks() {
  for (Stack* stack = stacks; stack < stacks + launch.threads; ++stack) {
    if (stack->range.size()) continue;
    const Range guarded = map_guarded(stack_size, page_size);
    if (!guarded.size()) return false;
    stack->range = {guarded.begin + page_size, guarded.end - page_size};
    // Tops at the same place in their pages would compete for a few lines of the CPU's cache.
    stack->top = stack->range.end - (stack - stacks) % max_wave_size * 320;
  }
  return true;
}

void gather_free_stacks() {
  bool taken[max_threads] = {};
  for (const Lane* lane = block.lanes; lane < block.lanes + launch.threads; ++lane)
    if (lane->has_stack()) taken[lane->stack - stacks] = true;
  free_stacks = nullptr;
  for (int index = launch.threads - 1; index >= 0; --index)
    if (!taken[index]) give_back(&stacks[index]);
}

void release_stacks() {
  for (Stack& stack : stacks) {
    if (stack.range.size()) unmap({stack.range.begin - page_size, stack.range.end + page_size});
    stack = {};
  }
}

}  // namespace aotpack::sim
