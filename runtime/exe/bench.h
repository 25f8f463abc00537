// --bench: the time of one call, with its tensors resident on the device.
#pragma once

#include "job.h"

namespace aotpack {

// Prints "bench: 12.345 us, 678.9 GB/s, median of 21 batches of 400 calls".
bool bench(Context& context, const Job& job, Error& error);

}  // namespace aotpack
