// --check: a device against the cpu reference. docs/running.md has the tolerances.
#pragma once

#include "job.h"

namespace aotpack {

class Check {
 public:
  // The tuner gives a `reference`: another build of the job's function, which `cpu` runs. Nothing is printed then.
  Check(Context& cpu, const Job& job, Error& error, const Function* reference = nullptr)
      : cpu_(cpu), job_(job), error_(error), reference_(reference) {}

  // Runs the reference, and then the device, into the job's outputs.
  bool run(Context& context);

  // Prints how the outputs compare, or fails with the first that differs.
  bool compare();

 private:
  bool run_reference(Arrays& tensors);
  bool measure_sensitivity(int round);

  Context& cpu_;
  const Job& job_;
  Error& error_;
  const Function* const reference_;
  bool has_run_device_ = false;
  bool has_repeated_writes_ = false;
  Arrays wanted_;
  Arrays sensitivity_;  // float64: how far nudging the inputs has moved each element of an output
};

}  // namespace aotpack
