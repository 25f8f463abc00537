// The stacks that lanes run on.
#pragma once

#include "platform.h"

namespace aotpack::sim {

struct Stack {
  Range range;
  uintptr_t top;
  Stack* next_free;
};

// Makes sure of one for each thread of the launch's block.
bool map_stacks();

// Stacks are kept from one launch to the next, but they are many, and a process may have only so many mappings.
void release_stacks();

// Frees those that no lane of the running block is waiting on.
void gather_free_stacks();

extern Stack* free_stacks;

inline Stack* take_stack() {
  Stack* const stack = free_stacks;
  free_stacks = stack->next_free;
  return stack;
}

inline void give_back(Stack* stack) {
  stack->next_free = free_stacks;
  free_stacks = stack;
}

}  // namespace aotpack::sim
