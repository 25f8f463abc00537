// Checks each memory access that a kernel makes.
#pragma once

#include "lanes.h"

namespace aotpack::sim {

// From now on lanes may use the buffers that this launch's arguments point to, and no others.
void begin_checking(const Launch& launch);

void poison_shared_memory(unsigned char poison);

}  // namespace aotpack::sim
