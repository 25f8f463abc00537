// The worker's part: it checks and times candidates, and logs each verdict.
#pragma once

#include "../exe/options.h"
#include "log.h"

namespace aotpack {

// Goes on from where the log ends. It returns after any candidate fails, since neither the driver's state nor the
// tensors can be trusted then.
void search(const Tuner& tuner, const Options& options, Log& log);

}  // namespace aotpack
