#include "variables.h"

namespace aotpack::sim {
namespace {

Globals* first_modules[2];  // for each wave size

// Most variables start as zeros, and some are huge.
bool keep_initial_value(Variable& variable) {
  if (variable.was_loaded) return true;
  size_t zeros = 0;
  while (zeros < variable.size && !variable.address[zeros]) ++zeros;
  if (zeros < variable.size) {
    variable.initial_value = malloc(variable.size);
    if (!variable.initial_value) return false;
    memcpy(variable.initial_value, variable.address, variable.size);
  }
  return variable.was_loaded = true;
}

}  // namespace

bool Globals::open(int wave_size, int device) {
  Globals*& first = first_modules[wave_size == 64];
  if (!first) *(claim_ = &first) = this;
  Variable* const* const variables = variables_for(wave_size);
  int most = 0;
  while (variables[most]) ++most;
  entries_ = static_cast<Entry*>(calloc(most + 1, sizeof(Entry)));
  for (int index = 0; entries_ && index < most; ++index)
    if (!variables[index]->is_shared && !add(*variables[index], device)) return false;
  return entries_;
}

bool Globals::add(Variable& variable, int device) {
  const bool is_as_linked = claim_ && !variable.was_loaded;
  if (!keep_initial_value(variable)) return false;
  Entry& entry = entries_[count_++] = {&variable, nullptr, nullptr};
  if (!claim_ && !(entry.scratch = static_cast<char*>(malloc(2 * variable.size + 1)))) return false;
  entry.buffer = claim_ ? adopt_buffer(range_of(variable.address, variable.size), Memory::variable, device)
                        : create_buffer(variable.size, Memory::variable, device);
  if (!entry.buffer || is_as_linked) return entry.buffer;
  prepare(*entry.buffer, entry.buffer->bytes);
  if (variable.initial_value) {
    memcpy(entry.buffer->bytes.data(), variable.initial_value, variable.size);
  } else {
    memset(entry.buffer->bytes.data(), 0, variable.size);
  }
  return true;
}

void Globals::close() {
  for (Entry* entry = entries_; entry < entries_ + count_; ++entry) {
    if (entry->buffer) destroy_buffer(entry->buffer);
    free(entry->scratch);
  }
  free(entries_);
  if (claim_) *claim_ = nullptr;
}

const Buffer* Globals::find(const char* name) const {
  for (const Entry* entry = entries_; entry < entries_ + count_; ++entry)
    if (strcmp(entry->variable->name, name) == 0) return entry->buffer;
  return nullptr;
}

void Globals::copy_in() const {
  for (const Entry* entry = entries_; !claim_ && entry < entries_ + count_; ++entry) {
    const size_t size = entry->variable->size;
    memcpy(entry->scratch, entry->variable->address, size);
    memcpy(entry->scratch + size, entry->buffer->bytes.data(), size);
    memcpy(entry->variable->address, entry->buffer->bytes.data(), size);
  }
}

// Only what changed, since the kernel may also have been given the buffer's own address.
void Globals::copy_out() const {
  for (const Entry* entry = entries_; !claim_ && entry < entries_ + count_; ++entry) {
    const size_t size = entry->variable->size;
    char* const linked = entry->variable->address;
    for (size_t byte = 0; byte < size; ++byte)
      if (linked[byte] != entry->scratch[size + byte]) entry->buffer->bytes.data()[byte] = linked[byte];
    memcpy(linked, entry->scratch, size);
  }
}

}  // namespace aotpack::sim
