#include "arguments.h"

#include "../base/checked.h"
#include "../base/scalars.h"

namespace aotpack {
namespace {

Text describe_memory(int type, int id) {
  if (type == hip_memory) return format("hip:{}", id);
  if (type == cuda_memory) return format("cuda:{}", id);
  return format("a device of DLPack type {}", type);
}

bool read_place(const Tensor& tensor, const char* name, const Device& device, View& view, Error& error) {
  constexpr int pinned_by_cuda = 3, pinned_by_hip = 11;
  const int type = tensor.device_type;
  view.on_device = type != dlpack_cpu && type != pinned_by_cuda && type != pinned_by_hip;
  if (!view.on_device) return true;
  if (device.is_gpu() && type == device.driver.dialect->dlpack_device && tensor.device_id == device.gpu.index)
    return true;
  Text needed = format("in host memory (type {})", dlpack_cpu);
  if (device.is_gpu()) needed.add(" or on {}:{}", device.driver.dialect->prefix, device.gpu.index);
  return error.refuse("'{}' is on {}, and must be {}", name, describe_memory(type, tensor.device_id), needed);
}

bool read_strides(const Tensor& tensor, const char* name, View& view, Error& error) {
  int64 span = size_of(view.dtype);
  for (int axis = 0; axis < view.rank; ++axis) {
    if (view.shape[axis] == 1) continue;
    const int64 stride = view.strides[axis] = tensor.strides[axis];
    int64 reach = 0;
    if (!checked_mul(stride, (view.shape[axis] - 1) * (stride < 0 ? -1 : 1) * size_of(view.dtype), reach) ||
        !checked_add(span, reach, span))
      return error.refuse("'{}' has the strides {}, which reach past the end of memory", name,
                          list_numbers(tensor.strides, view.rank));
  }
  return !view.on_device || view.has_dense_rows() ||
         error.refuse("'{}' has a last stride of {}, and in device memory that must be 1", name,
                      view.strides[view.rank - 1]);
}

// How many of the leading tensors have the variant's types.
int64 matching_tensors(const Variant& variant, const List<View>& views) {
  int64 count = 0;
  while (count < views.count() && variant.dtypes[count] == views[count].dtype) ++count;
  return count;
}

bool choose_variant(const Function& function, Arguments& arguments, Error& error) {
  int64 culprit = 0;
  for (const Variant& variant : function.variants) {
    const int64 matching = matching_tensors(variant, arguments.views);
    arguments.variant = &variant;
    if (matching == function.tensors.count) return true;
    if (matching > culprit) culprit = matching;
  }
  Text needed;
  unsigned listed = 0, ever_allowed = 0;
  for (const Variant& variant : function.variants) {
    const unsigned bit = 1u << static_cast<int>(variant.dtypes[culprit]);
    ever_allowed |= bit;
    if (matching_tensors(variant, arguments.views) < culprit || (listed & bit)) continue;
    listed |= bit;
    needed.add_item(name_of(variant.dtypes[culprit]), " or ");
  }
  return error.refuse("'{}' is {}, and must be {}{}", function.tensors[culprit].name,
                      name_of(arguments.views[culprit].dtype), needed,
                      listed == ever_allowed ? "" : " to go with the tensors before it");
}

// The first tensor that has a size as a dimension of its own.
const char* source_of(const Function& function, int64 size) {
  for (const TensorArgument& tensor : function.tensors)
    for (const Dimension& dimension : tensor.shape)
      if (lone_size(dimension) == size) return tensor.name;
  return "";
}

bool check_shape(const Arguments& arguments, int64 index, Error& error) {
  const Function& function = *arguments.function;
  const TensorArgument& tensor = function.tensors[index];
  const View& view = arguments.views[index];
  for (int axis = 0; axis < view.rank; ++axis) {
    const Dimension& dimension = tensor.shape[axis];
    int64 extent = 0;
    const bool fits = evaluate(dimension, arguments.sizes.begin(), extent);
    if (fits && extent == view.shape[axis]) continue;

    Text needed = fits ? format("{}", extent) : format("too large");
    if (lone_size(dimension) >= 0) {
      needed.add(" ({}, as in '{}')", dimension.text, source_of(function, lone_size(dimension)));
    } else if (dimension.formula->kind != Term::number && function.sizes.count > 0) {
      needed.add(" ({}, with {})", dimension.text, describe_sizes(function, arguments.sizes.begin()));
    }
    return error.refuse("'{}' has the shape {}, and its axis {} {} be {}", tensor.name,
                        list_numbers(view.shape, view.rank), axis, fits ? "must" : "would", needed);
  }
  return true;
}

bool bind_sizes(Arguments& arguments, Error& error) {
  const Function& function = *arguments.function;
  // Backwards, so that the first dimension to name a size has the last word.
  for (int64 index = function.tensors.count - 1; index >= 0; --index) {
    const View& view = arguments.views[index];
    for (int axis = view.rank - 1; axis >= 0; --axis)
      if (const int64 size = lone_size(function.tensors[index].shape[axis]); size >= 0)
        arguments.sizes[size] = view.shape[axis];
  }
  for (int64 index = 0; index < function.tensors.count; ++index)
    if (!check_shape(arguments, index, error)) return false;
  return true;
}

bool check_outputs(const Function& function, const List<View>& views, Error& error) {
  for (int64 output = function.input_count; output < views.count(); ++output) {
    const char* const name = function.tensors[output].name;
    if (!check_distinct(views[output], name, error)) return false;
    for (int64 other = 0; other < output; ++other)
      if (!check_apart(views[output], name, views[other], function.tensors[other].name, error)) return false;
  }
  return true;
}

bool check_range(const Param& param, const void* address, Error& error) {
  if (!param.range.text) return true;
  const int spare_bits = 64 - 8 * size_of(param.dtype);
  uint64 bits = 0;
  memcpy(&bits, address, size_of(param.dtype));
  if (code_of(param.dtype) == signed_code)
    bits = static_cast<uint64>(static_cast<int64>(bits << spare_bits) >> spare_bits);
  const double value = to_double(param.dtype, bits);
  return (value >= param.range.low && value <= param.range.high) ||
         error.refuse("'{}' is {}, and must be {}", param.name, format_value(param.dtype, bits), param.range.text);
}

}  // namespace

bool read_shape(const Tensor* tensor, const char* name, View& view, Error& error) {
  if (!tensor) return error.refuse("'{}' is null, and must point to a tensor", name);
  view.data = nullptr;
  view.on_device = false;
  view.dtype = tensor->lanes == 1 ? find_dtype(tensor->code, tensor->bits) : DType::none;
  if (view.dtype == DType::none)
    return error.refuse("'{}' has a dtype that is not supported: code {}, {} bits, {} lanes", name, tensor->code,
                        tensor->bits, tensor->lanes);
  view.rank = tensor->ndim;
  if (view.rank < 0 || view.rank > max_rank)
    return error.refuse("'{}' has an ndim of {}, which must be from 0 to {}", name, view.rank, max_rank);
  if (view.rank > 0 && !tensor->shape) return error.refuse("'{}' has an ndim of {}, but a null shape", name, view.rank);
  for (int axis = 0; axis < view.rank; ++axis) {
    view.shape[axis] = tensor->shape[axis];
    if (view.shape[axis] < 0 || view.shape[axis] > max_size)
      return error.refuse("'{}' has the shape {}, and each extent must be from 0 to 2^40", name,
                          list_numbers(tensor->shape, view.rank));
  }
  return lay_out_densely(view) || error.refuse("'{}' is {}, which is too large", name, describe_view(view));
}

bool read_tensor(const Tensor* tensor, const char* name, const Device& device, View& view, Error& error) {
  if (!read_shape(tensor, name, view, error) || !read_place(*tensor, name, device, view, error)) return false;
  if (view.count == 0) return true;
  if (!tensor->data) return error.refuse("'{}' is {}, but its data is null", name, describe_view(view));
  const uint64 address = reinterpret_cast<uint64>(tensor->data) + tensor->byte_offset;
  if (address < tensor->byte_offset)
    return error.refuse("'{}' has a byte_offset of {}, which reaches past the end of memory", name,
                        tensor->byte_offset);
  if (const uint64 excess = address % size_of(view.dtype))
    return error.refuse("'{}' is misaligned: its address is {} past a multiple of {}, the size of a {}", name, excess,
                        size_of(view.dtype), name_of(view.dtype));
  view.data = reinterpret_cast<char*>(address);
  return !tensor->strides || read_strides(*tensor, name, view, error);
}

Tensor tensor_of(const View& view, const Device& device) {
  return {view.data,
          view.on_device ? device.driver.dialect->dlpack_device : dlpack_cpu,
          view.on_device ? device.gpu.index : 0,
          view.rank,
          static_cast<unsigned char>(code_of(view.dtype)),
          static_cast<unsigned char>(8 * size_of(view.dtype)),
          1,
          view.shape,
          view.strides,
          0};
}

bool check_distinct(const View& written, const char* name, Error& error) {
  return !may_overlap_itself(written) ||
         error.refuse("'{}' overlaps itself, with the shape {} and strides {}; each element needs memory of its own",
                      name, list_numbers(written.shape, written.rank), list_numbers(written.strides, written.rank));
}

bool check_apart(const View& written, const char* name, const View& other, const char* other_name, Error& error) {
  return !may_overlap(written, other) ||
         error.refuse("'{}' overlaps '{}', and must have memory of its own", name, other_name);
}

bool bind_arguments(const Function& function, const Tensor* const* tensors, const void* const* params,
                    const Device& device, Arguments& arguments, Error& error) {
  arguments.function = &function;
  arguments.params = params;
  arguments.must_be_dense = false;
  if (!arguments.sizes.resize(function.sizes.count) || !arguments.views.resize(function.tensors.count))
    return error.out_of_memory();
  for (int64 index = 0; index < function.tensors.count; ++index) {
    const TensorArgument& tensor = function.tensors[index];
    View& view = arguments.views[index];
    if (!read_tensor(tensors[index], tensor.name, device, view, error)) return false;
    if (view.rank != tensor.shape.count)
      return error.refuse("'{}' has the shape {}, and must have {} dimension{}: {}", tensor.name,
                          list_numbers(view.shape, view.rank), tensor.shape.count, tensor.shape.count == 1 ? "" : "s",
                          describe_shape(tensor));
  }
  for (int64 index = 0; index < function.params.count; ++index)
    if (!check_range(function.params[index], params[index], error)) return false;
  return choose_variant(function, arguments, error) && bind_sizes(arguments, error) &&
         check_outputs(function, arguments.views, error);
}

}  // namespace aotpack
