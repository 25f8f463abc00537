// What stands behind a Call.
#pragma once

#include "context.h"

namespace aotpack {

struct CallState {
  Lease& lease;
  Span<const View> views;  // none during `check`
  int64 scratch_used;
};

}  // namespace aotpack
