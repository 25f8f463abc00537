// A function that can fail takes an Error, and returns whether it succeeded.
#pragma once

#include "text.h"

namespace aotpack {

// The C API's numbers.
enum class Status { ok, invalid_argument, no_device, out_of_memory, device_fault, bad_package, out_of_range };

struct Error {
  Status status = Status::ok;
  Text text;

  bool failed() const { return status != Status::ok; }

  // These keep only the first failure, since later ones follow from it. They return false.
  template <typename... Arguments>
  bool fail(Status why, const char* pattern, const Arguments&... arguments) {
    if (failed()) return false;
    status = why;
    text.add(pattern, arguments...);
    return false;
  }

  template <typename... Arguments>
  bool refuse(const char* pattern, const Arguments&... arguments) {
    return fail(Status::invalid_argument, pattern, arguments...);
  }

  bool out_of_memory() { return fail(Status::out_of_memory, "out of host memory"); }
};

}  // namespace aotpack
