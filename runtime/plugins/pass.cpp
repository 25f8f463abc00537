#include "pass.h"

#include "../calls/arguments.h"

namespace aotpack::video {
namespace {

constexpr int64 unbound = -1;

int64 whole(const Values& values, double otherwise) {
  return static_cast<int64>(values.given() ? values.real(0) : otherwise);
}

int64 radius_of(const Request& request) {
  for (int64 index = 0; index < request.options.count; ++index)
    if (const Option& option = request.filter.options[index]; option.kind == Option::radius)
      return whole(request.options[index], option.preset);
  return 0;
}

int64 constant_or(const Dimension& dimension, int64 otherwise) {
  return dimension.formula->kind == Term::number ? dimension.formula->value : otherwise;
}

bool shape_from_clip(const Request& request, Pass& pass, int64 tensor, Error& error) {
  const Binding& binding = request.filter.bindings[tensor];
  const Span<const Dimension> shape = request.function().tensors[tensor].shape;
  const Format& clip = request.clips[binding.index];
  View& view = pass.tensors[tensor];
  for (int axis = 0; axis < view.rank; ++axis) view.shape[axis] = 1;
  const int rows = height_axis(binding.layout, view.rank);
  view.shape[rows] = clip.height_of(pass.plane_of(binding));
  view.shape[rows + 1] = clip.width_of(pass.plane_of(binding));
  if (const int axis = window_axis(binding.layout, view.rank); binding.has_window)
    view.shape[axis] = constant_or(shape[axis], 2 * radius_of(request) + 1);
  if (const int axis = channel_axis(binding.layout, view.rank); axis >= 0) {
    if (clip.shift_x || clip.shift_y)
      return error.refuse("'{}' is subsampled, and its planes must all have one size",
                          request.filter.clips[binding.index].name);
    view.shape[axis] = constant_or(shape[axis], clip.colour_planes());
  }
  for (int axis = 0; axis < view.rank; ++axis)
    if (const int64 size = lone_size(shape[axis]); size >= 0 && pass.sizes[size] == unbound)
      pass.sizes[size] = view.shape[axis];
  return true;
}

bool size_from_option(const Request& request, Pass& pass, const Option& option, const Values& values, Error& error) {
  if (option.kind == Option::size) pass.sizes[option.index] = whole(values, option.preset);
  if (option.kind != Option::width && option.kind != Option::height) return true;
  const Format& clip = request.clips[0];
  const bool across = option.kind == Option::width;
  const int64 extent = whole(values, static_cast<double>(across ? clip.width : clip.height));
  const int64 step = pass.plane == 0 ? 1 : int64(1) << (across ? clip.shift_x : clip.shift_y);
  pass.sizes[option.index] = extent / step;
  return extent % step == 0 ||
         error.refuse("'{}' is {}, and must be a multiple of {} for the clip's subsampling", option.name, extent, step);
}

bool fit_table(const Request& request, Pass& pass, int64 index, Error& error) {
  const Binding& binding = request.filter.bindings[index];
  const TensorArgument& tensor = request.function().tensors[index];
  const int64 count = request.options[binding.index].count;
  View& view = pass.tensors[index];
  for (int64 trial = 0; trial <= (binding.solved_size < 0 ? 0 : count); ++trial) {
    if (binding.solved_size >= 0) pass.sizes[binding.solved_size] = trial;
    if (shape_from_sizes(tensor, pass.sizes.begin(), view) && view.count == count) return true;
  }
  const Text needed = binding.solved_size < 0 ? format(", which takes {}", view.count) : Text();
  return error.refuse("'{}' has {} values, and must fill {}{}", tensor.name, count, describe_shape(tensor), needed);
}

bool check_shape(const Request& request, Pass& pass, int64 index, Error& error) {
  const Binding& binding = request.filter.bindings[index];
  const TensorArgument& tensor = request.function().tensors[index];
  View& view = pass.tensors[index];
  const View given = view;
  if (!shape_from_sizes(tensor, pass.sizes.begin(), view)) return error.refuse("'{}' would be too large", tensor.name);
  if (binding.role != Binding::clip || memcmp(given.shape, view.shape, view.rank * sizeof(int64)) == 0) return true;
  return error.refuse("plane {} of '{}' gives '{}' the shape {}, and that must be {} ({}, with {})",
                      pass.plane_of(binding), request.filter.clips[binding.index].name, tensor.name,
                      list_numbers(given.shape, given.rank), list_numbers(view.shape, view.rank),
                      describe_shape(tensor), describe_sizes(request.function(), pass.sizes.begin()));
}

}  // namespace

bool Pass::lay_out(const Request& request, const Variant& variant, Error& error) {
  const Filter& filter = request.filter;
  const Function& function = request.function();
  if (!sizes.resize(function.sizes.count) || !tensors.resize(function.tensors.count)) return error.out_of_memory();
  for (int64& size : sizes) size = unbound;
  for (int64 index = 0; index < tensors.count(); ++index) {
    tensors[index].dtype = variant.dtypes[index];
    tensors[index].rank = static_cast<int>(function.tensors[index].shape.count);
    if (filter.bindings[index].role == Binding::clip && !shape_from_clip(request, *this, index, error)) return false;
  }
  for (int64 index = 0; index < filter.options.count; ++index)
    if (!size_from_option(request, *this, filter.options[index], request.options[index], error)) return false;
  for (int64 index = 0; index < tensors.count(); ++index)
    if (filter.bindings[index].role == Binding::table && !fit_table(request, *this, index, error)) return false;
  for (int64 index = 0; index < tensors.count(); ++index)
    if (!check_shape(request, *this, index, error)) return false;
  return true;
}

}  // namespace aotpack::video
