// Runs a launch: one block at a time, each of its lanes a fiber on the calling thread.
#pragma once

#include "launch.h"
#include "status.h"

namespace aotpack::sim {

// What goes wrong goes to `fault`.
void run(const Launch& launch, Fault& fault);

// The rest is for code that a lane calls.

extern Launch launch;

// Ends the launch, with a fault that names the kernel, the block and the thread.
[[noreturn]] AOTPACK_SIM_PRINTF(2) void stop(Status status, const char* pattern, ...);

Range running_lane_stack();

// A kernel that spins must not hang its caller, so each block has a budget of memory accesses and waits.
extern Count steps_left;
[[noreturn]] void stop_for_watchdog();

inline void count_step() {
  if (__builtin_expect(--steps_left == 0, false)) stop_for_watchdog();
}

// Each memory access that a kernel makes is checked.
enum class Use { read, write };

// Hand-written code keeps this at the last line of the user's that touched memory or made a call.
extern "C" const char* aotpack_sim_line;

// From now on lanes may use this launch's memory, and no other.
void begin_checking();

// Makes the next access to each page take the slow way.
void forget_known_memory();

void check_access(const void* address, size_t size, Use use);

}  // namespace aotpack::sim
