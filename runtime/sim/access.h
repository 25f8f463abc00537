// Checks each memory access that a kernel makes.
#pragma once

#include "lanes.h"

namespace aotpack::sim {

enum class Use { read, write };

// Hand-written code keeps this at the last line of the user's that touched memory or made a call.
extern "C" const char* aotpack_sim_line;

// From now on lanes may use this launch's memory, and no other.
void begin_checking();

// Makes the next access to each page take the slow way.
void forget_known_memory();

void check_access(const void* address, size_t size, Use use);

}  // namespace aotpack::sim
