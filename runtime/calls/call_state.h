// What stands behind a Call.
#pragma once

#include "context.h"

namespace aotpack {

// What a host section gets in place of a tensor that it took for another type.
struct Decoy {
  int tensor;
  int64 element_bytes;
  char* memory;
};

struct CallState {
  Lease& lease;
  Span<const View> views;  // none during `check`
  int64 scratch_used;
  List<Decoy> decoys = {};
  List<View> kept_outputs = {};  // copies, for the cpu to put back if an alarm is raised
  int spare_flag = 0;            // for a `cpu` function that runs on after a failure
  double expected_instructions = 0;

  ~CallState() {
    for (const Decoy& decoy : decoys) free(decoy.memory);
  }
};

}  // namespace aotpack
