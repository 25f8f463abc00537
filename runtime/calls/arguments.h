// Checks what a caller passed. An error names the argument, what came and what was needed.
#pragma once

#include "../driver/devices.h"
#include "view.h"

namespace aotpack {

// A call whose arguments have passed. Its lists keep their memory from one call to the next.
struct Arguments {
  const Function* function = nullptr;
  const Variant* variant = nullptr;
  const void* const* params = nullptr;
  bool must_be_dense = false;  // and aligned for any vector; the function's `check` may ask for it
  List<int64> sizes;
  List<View> views;  // inputs, then outputs
};

// The index of the size that a dimension is, alone, or else -1.
inline int64 lone_size(const Dimension& dimension) {
  return dimension.formula->kind == Term::size ? dimension.formula->value : -1;
}

// False on overflow. A negative result is an empty dimension.
bool evaluate(const Dimension& dimension, const int64* sizes, int64& extent);

// Gives a view that has its dtype and rank the dense layout of this tensor. False on overflow.
bool shape_from_sizes(const TensorArgument& tensor, const int64* sizes, View& view);

// "[N, H // 2]"
Text describe_shape(const TensorArgument& argument);

// "N=2, H=1080"
Text describe_sizes(const Function& function, const int64* sizes);

// Reads a tensor's type and shape alone, as a dense view with no data.
bool read_shape(const Tensor* tensor, const char* name, View& view, Error& error);

// Reads all of a tensor, which must be in host memory or on `device`.
bool read_tensor(const Tensor* tensor, const char* name, const Device& device, View& view, Error& error);

// The other way round. It points into the view.
Tensor tensor_of(const View& view, const Device& device);

// Checks that each element of `written` has memory of its own, apart from `other`'s.
bool check_distinct(const View& written, const char* name, Error& error);
bool check_apart(const View& written, const char* name, const View& other, const char* other_name, Error& error);

// Checks every tensor and param, picks the variant and binds the sizes.
bool bind_arguments(const Function& function, const Tensor* const* tensors, const void* const* params,
                    const Device& device, Arguments& arguments, Error& error);

}  // namespace aotpack
