// The __device__ and __constant__ variables of a loaded module.
#pragma once

#include "aotpack_sim_kernel.h"
#include "buffers.h"

namespace aotpack::sim {

// Ends with null, and has the shared ones too.
inline Variable* const* variables_for(int wave_size) { return wave_size == 64 ? wave64_variables : wave32_variables; }

// The kernels are linked against one set of variables, and each module must have its own. The first uses that set in
// place. Any other keeps its values in buffers, and has them copied in and out around each launch.
class Globals {
 public:
  // False if the host is out of memory.
  bool open(int wave_size, int device) {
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

  void close() {
    for (Entry* entry = entries_; entry < entries_ + count_; ++entry) {
      if (entry->buffer) destroy_buffer(entry->buffer);
      free(entry->scratch);
    }
    free(entries_);
    if (claim_) *claim_ = nullptr;
  }

  bool any() const { return count_ > 0; }

  const Buffer* find(const char* name) const {
    for (const Entry* entry = entries_; entry < entries_ + count_; ++entry)
      if (strcmp(entry->variable->name, name) == 0) return entry->buffer;
    return nullptr;
  }

  template <typename Body>
  void lend_to_kernels(Body body) const {
    copy_in();
    body();
    copy_out();
  }

 private:
  struct Entry {
    Variable* variable;
    Buffer* buffer;
    char* scratch;  // the first module's value and ours before the launch; null in the first module
  };

  bool add(Variable& variable, int device) {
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

  void copy_in() const {
    for (const Entry* entry = entries_; !claim_ && entry < entries_ + count_; ++entry) {
      const size_t size = entry->variable->size;
      memcpy(entry->scratch, entry->variable->address, size);
      memcpy(entry->scratch + size, entry->buffer->bytes.data(), size);
      memcpy(entry->variable->address, entry->buffer->bytes.data(), size);
    }
  }

  // Only what changed, since the kernel may also have been given the buffer's own address.
  void copy_out() const {
    for (const Entry* entry = entries_; !claim_ && entry < entries_ + count_; ++entry) {
      const size_t size = entry->variable->size;
      char* const linked = entry->variable->address;
      for (size_t byte = 0; byte < size; ++byte)
        if (linked[byte] != entry->scratch[size + byte]) entry->buffer->bytes.data()[byte] = linked[byte];
      memcpy(linked, entry->scratch, size);
    }
  }

  // Most variables start as zeros, and some are huge.
  static bool keep_initial_value(Variable& variable) {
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

  static inline Globals* first_modules[2];  // for each wave size
  Entry* entries_;
  int count_;
  Globals** claim_;  // null unless this is the first module
};

}  // namespace aotpack::sim
