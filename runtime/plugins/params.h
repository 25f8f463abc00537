// The values of a function's params. Each is the user's argument, or else what the frame says, or else its default.
#pragma once

#include "../base/list.h"
#include "facts.h"

namespace aotpack::video {

// As a call takes them.
struct ParamValues {
  List<uint64> bits;  // each in the low bytes
  List<const void*> pointers;
};

class Params {
 public:
  bool bind(const Request& request, int plane, Error& error);

  bool find(const Filter& filter, const Subject& subject, ParamValues& values, Error& error) const;

 private:
  struct Source {
    uint64 bits;  // of the argument, or the default
    bool is_given;
    const Option* option;  // may be null
  };

  List<Source> sources_;
};

}  // namespace aotpack::video
