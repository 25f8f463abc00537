// Dimensions as a signature states them. aotpack/interface/formula.py has the same rules.
#include "../base/checked.h"
#include "arguments.h"

namespace aotpack {
namespace {

// Evaluates the formula at `next`, and moves past it.
bool read_value(const Term*& next, const int64* sizes, int64& value) {
  const Term& term = *next++;
  if (term.kind == Term::number || term.kind == Term::size) {
    value = term.kind == Term::size ? sizes[term.value] : term.value;
    return true;
  }
  int64 a, b;
  if (!read_value(next, sizes, a) || !read_value(next, sizes, b)) return false;
  if (term.kind == Term::add) return checked_add(a, b, value);
  if (term.kind == Term::sub) return checked_sub(a, b, value);
  if (term.kind == Term::mul) return checked_mul(a, b, value);
  if (term.kind == Term::min || term.kind == Term::max) {
    value = (a < b) == (term.kind == Term::min) ? a : b;
    return true;
  }
  if (b == 0 || b == -1) return checked_mul(a, term.kind == Term::floor_div ? b : 0, value);
  const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  value = term.kind == Term::floor_div ? a / b - rounded_up : a % b + (rounded_up ? b : 0);
  return true;
}

}  // namespace

bool evaluate(const Dimension& dimension, const int64* sizes, int64& extent) {
  const Term* next = dimension.formula;
  if (!read_value(next, sizes, extent)) return false;
  if (extent < 0) extent = 0;
  return true;
}

bool shape_from_sizes(const TensorArgument& tensor, const int64* sizes, View& view) {
  for (int axis = 0; axis < view.rank; ++axis)
    if (!evaluate(tensor.shape[axis], sizes, view.shape[axis])) return false;
  return lay_out_densely(view);
}

Text describe_shape(const TensorArgument& argument) {
  Text items;
  for (const Dimension& dimension : argument.shape) items.add_item(dimension.text);
  return format("[{}]", items);
}

Text describe_sizes(const Function& function, const int64* sizes) {
  Text items;
  for (int64 i = 0; i < function.sizes.count; ++i) items.add_item(format("{}={}", function.sizes[i].name, sizes[i]));
  return items;
}

}  // namespace aotpack
