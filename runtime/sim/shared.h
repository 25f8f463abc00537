// The shared memory that this launch has used, which is all that needs poisoning: a package may have far more.
#pragma once

#include "platform.h"

namespace aotpack::sim {

constexpr unsigned max_shared_bytes = 64 << 10;

// Every `extern __shared__` array is this one.
extern "C" char aotpack_sim_dynamic_shared[max_shared_bytes + page_size];

void forget_shared_memory();

// Adds a part and poisons it, unless it's known already. Parts never overlap.
void use_shared(Range part);

int shared_parts();
Range shared_part(int index);

void poison_shared_memory(unsigned char poison, int first_part = 0);

}  // namespace aotpack::sim
