// The depth of a job's pictures, from their types and --bits, and the params that a plugin would set from it.
#pragma once

#include "job.h"

namespace aotpack {

// Whether the variant has a picture of the type that holds --bits. Any does where there is no --bits.
bool suits_depth(const Options& options, const Variant& variant);

// The greatest sample of a tensor that is a picture of 9 to 15 bits. For any other, 0.
uint64 partial_peak(const Job& job, int64 tensor);

// Refuses an input with a sample that passes its depth.
bool check_depth(const Job& job, int64 tensor, Error& error);

// Keeps the result's samples within their depth, as a plugin does.
void limit_results(const Job& job, const Arrays& tensors);

// Gives each param the value of its --in, or else of its picture's depth, or else its default.
bool settle_params(const Options& options, Job& job, Error& error);

}  // namespace aotpack
