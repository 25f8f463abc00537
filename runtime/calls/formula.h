// Dimensions as a signature states them. aotpack/interface/formula.py has the same rules.
#pragma once

#include "view.h"

namespace aotpack {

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

}  // namespace aotpack
