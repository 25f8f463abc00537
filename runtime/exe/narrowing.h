// Finds fills that keep a function's indices in range. An index may be any function of data, so this tries them.
#pragma once

#include "job.h"

namespace aotpack {

// For a job whose run has just failed. If an index was out of range, this narrows the fills of the inputs that have no
// --in until the job passes on all these contexts. It then clears the error, and describes them in the job's fill_note.
bool narrow_fills(const Options& options, Job& job, Span<Context* const> contexts, Error& error);

}  // namespace aotpack
