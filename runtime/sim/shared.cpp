#include "shared.h"

#include "lanes.h"

namespace aotpack::sim {

alignas(page_size) char aotpack_sim_dynamic_shared[max_shared_bytes + page_size];

namespace {

constexpr int max_parts = 4096;
Range parts[max_parts];
int count;
unsigned char current_poison;

}  // namespace

void forget_shared_memory() { count = 0; }

void use_shared(Range part) {
  for (int index = 0; index < count; ++index)
    if (parts[index].begin == part.begin) return;
  if (count == max_parts) stop(not_supported, "it uses more than %d shared variables", max_parts);
  parts[count++] = part;
  poison_shared_memory(current_poison, count - 1);
}

int shared_parts() { return count; }

Range shared_part(int index) { return parts[index]; }

void poison_shared_memory(unsigned char poison, int first_part) {
  current_poison = poison;
  for (int index = first_part; index < count; ++index) memset(parts[index].data(), poison, parts[index].size());
}

}  // namespace aotpack::sim
