// Switching stacks on x86-64. Both systems use the System V convention here, so on Windows the compiler itself saves
// the further registers that Windows preserves.
#pragma once

#include "platform.h"

namespace aotpack::sim {

using SavedStack = void*;

// Leaves the caller waiting in *from, and goes on with `to`.
__attribute__((sysv_abi, naked, noinline, unused)) static void switch_stack(SavedStack* /* from */,
                                                                            SavedStack /* to */) {
  asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
      "mov %rsp, (%rdi)\n"
      "mov %rsi, %rsp\n"
      "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
      "ret");
}

// A stack that calls `entry` when it's switched to. `top` is a multiple of 16, and `entry` never returns.
inline SavedStack fresh_stack(uintptr_t top, void (*entry)()) {
  constexpr int saved_registers = 6, windows_home_slots = 4;
  uintptr_t* frame = reinterpret_cast<uintptr_t*>(top) - windows_home_slots;
  *--frame = 0;  // where a call would have left its return address; debuggers stop here
  *--frame = uintptr_t(entry);
  return frame - saved_registers;
}

}  // namespace aotpack::sim
