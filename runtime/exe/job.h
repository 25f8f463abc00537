// The call that the options ask for, with its tensors in host memory.
#pragma once

#include "arrays.h"
#include "options.h"

namespace aotpack {

struct Job {
  const Function* function = nullptr;
  const Variant* variant = nullptr;
  List<int64> sizes;
  Text size_note;  // where the sizes came from, if that may surprise
  List<const void*> params;
  Arrays tensors;
};

// Reads the input files, and settles the variant, the sizes and every shape.
bool plan_job(const Options& options, Job& job, Error& error);

// Allocates the remaining tensors, and fills the inputs among them.
bool fill_job(const Options& options, Job& job, Error& error);

// Copies all of the job's tensors into `resident`, which is on the lease's device.
bool upload_job(Lease& lease, const Job& job, Arrays& resident);

}  // namespace aotpack
