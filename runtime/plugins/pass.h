// One call of a function for each frame: a filter has one, or one for each plane that it works on.
#pragma once

#include "../base/list.h"
#include "request.h"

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

struct Pass {
  int plane = 0;
  List<int64> sizes;
  List<View> tensors;  // dense, and with no data
  Params params;

  // Binds the function's sizes to the clips and options, and gives every tensor its shape.
  bool lay_out(const Request& request, const Variant& variant, Error& error);

  // The first of the planes that a picture's tensor holds.
  int plane_of(const Binding& binding) const { return binding.layout == Layout::each ? plane : binding.plane; }
};

// The format of the frames that the passes write. Planes that they leave out must fit in from the first clip.
bool find_result(const Request& request, const Variant& variant, Span<const Pass> passes, Format& result, Error& error);

inline int64 frames_in(const Binding& binding, const View& tensor) {
  return binding.has_window ? tensor.shape[window_axis(binding.layout, tensor.rank)] : 1;
}

inline int planes_in(const Binding& binding, const View& tensor) {
  const int axis = channel_axis(binding.layout, tensor.rank);
  return axis < 0 ? 1 : static_cast<int>(tensor.shape[axis]);
}

}  // namespace aotpack::video
