// One call of a function, from the caller's tensors to its results.
#pragma once

#include "context.h"

namespace aotpack {

// Checks the arguments, copies what must be moved, runs the function and concludes the lease's work.
bool invoke(Lease& lease, const Function& function, const Tensor* const* tensors, const void* const* params);

// As `invoke`, but leaves the work queued, so that several calls share one wait. Results arrive at `finish`.
bool enqueue(Lease& lease, const Function& function, const Tensor* const* tensors, const void* const* params);

// Runs the body of the call that `invoke` last made with this lease, again, and does not wait.
bool run_body(Lease& lease);

}  // namespace aotpack
