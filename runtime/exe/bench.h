// --bench: the time of one call, with its tensors resident on the device.
#pragma once

#include "job.h"

namespace aotpack {

struct Effort {
  double warm_up_seconds;  // for clocks to rise
  int batches;             // odd, and at most 21
};

struct Timing {
  double seconds = 0;  // the median, for one call
  int batches = 0;
  int64 calls = 0;  // in each batch
};

// Times the call that this lease made last.
bool time_call(Lease& lease, const Effort& effort, Timing& timing);

// Prints "bench: 12.345 us, 678.9 GB/s, median of 21 batches of 400 calls".
bool bench(Context& context, const Job& job, Error& error);

}  // namespace aotpack
