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
  bool open(int wave_size, int device);  // false if the host is out of memory
  void close();

  bool any() const { return count_ > 0; }
  const Buffer* find(const char* name) const;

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

  bool add(Variable& variable, int device);
  void copy_in() const;
  void copy_out() const;

  Entry* entries_;
  int count_;
  Globals** claim_;  // null unless this is the first module
};

}  // namespace aotpack::sim
