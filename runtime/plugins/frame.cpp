// Filters one frame. Its planes go between the host's memory and pinned memory in one copy, and all its passes share a
// stream and one wait: while the GPU has one plane, this thread copies the next.
#include "../calls/invoke.h"
#include "instance.h"

namespace aotpack::video {
namespace {

// The same shape and type as `tensor` with only its rows and columns left, over a plane of the host's.
View view_of(const Plane& plane, const View& tensor, Layout layout) {
  View view = dense_like(tensor, plane.data, false);
  const int rows = height_axis(layout, view.rank), size = size_of(view.dtype);
  for (int axis = 0; axis < view.rank; ++axis)
    if (axis != rows && axis != rows + 1) view.shape[axis] = 1;
  view.count = view.shape[rows] * view.shape[rows + 1];
  view.strides[rows] = plane.row_bytes / size;
  view.strides[rows + 1] = plane.pixel_bytes / size;
  return view;
}

bool is_interleaved(const Picture& picture, int planes, DType dtype) {
  const Plane& first = picture.planes[0];
  for (int index = 0; index < planes; ++index) {
    const Plane& plane = picture.planes[index];
    if (plane.data != static_cast<char*>(first.data) + index * size_of(dtype) || plane.row_bytes != first.row_bytes ||
        plane.pixel_bytes < planes * size_of(dtype))
      return false;
  }
  return true;
}

// Few samples are ever over, so they are first only read. Compilers vectorise these loops when the count is fixed.
template <int count>
void limit_run(unsigned short* samples, unsigned short peak) {
  unsigned short all = 0;
  for (int x = 0; x < count; ++x) all |= samples[x];
  if (all <= peak) return;
  for (int x = 0; x < count; ++x) samples[x] = samples[x] < peak ? samples[x] : peak;
}

// A spec may not know that its uint16 has fewer bits.
void limit(const Plane& plane, const Format& format, int index) {
  constexpr int run = 64;
  const unsigned short peak = static_cast<unsigned short>(format.peak());
  const int64 width = format.width_of(index), step = plane.pixel_bytes / 2;
  for (int64 y = 0; y < format.height_of(index); ++y) {
    auto* const row = reinterpret_cast<unsigned short*>(static_cast<char*>(plane.data) + y * plane.row_bytes);
    int64 x = 0;
    for (; step == 1 && x + run <= width; x += run) limit_run<run>(row + x, peak);
    for (; x < width; ++x) limit_run<1>(row + x * step, peak);
  }
}

}  // namespace

struct Instance::Job {
  struct Argument {
    View view;
    Tensor tensor;
    bool is_assembled;  // from planes that no one set of strides reaches
    char* next_values;  // of a property
    void* host_memory;
  };

  const Instance& instance;
  const Filter& filter;
  const Frame& frame;
  const Picture* inputs;
  const Picture& result;
  Lease& lease;
  List<Argument> arguments = {};
  List<const Tensor*> tensors = {};
  ParamValues params[3] = {};  // by pass

  ~Job() {
    for (const Argument& argument : arguments) os::release(argument.host_memory);
  }

  // The first of the frames that a tensor holds.
  const Picture* pictures_of(const Binding& binding, const View& tensor) const {
    if (binding.role == Binding::result) return &result;
    const Picture* window = inputs;
    for (int clip = 0; clip < binding.index; ++clip) window += instance.window(clip);
    return window + instance.window(binding.index) / 2 - frames_in(binding, tensor) / 2;
  }

  // Copies each plane of an input into its place in the assembled tensor, or each plane of an output from it.
  bool move_planes(const Pass& pass, const Binding& binding, const View& whole) {
    const Picture* const pictures = pictures_of(binding, whole);
    const int64 frames = frames_in(binding, whole), planes = planes_in(binding, whole);
    const int64 plane_step = planes > 1 ? whole.strides[channel_axis(binding.layout, whole.rank)] : 0;
    for (int64 index = 0; index < frames * planes; ++index) {
      const int64 nth = index / planes, plane = index % planes;
      const View outside = view_of(pictures[nth].planes[pass.plane_of(binding) + plane], whole, binding.layout);
      View inside = outside;
      inside.data = whole.data + nth * (whole.bytes() / frames) + plane * plane_step * size_of(whole.dtype);
      inside.on_device = whole.on_device;
      memcpy(inside.strides, whole.strides, sizeof inside.strides);
      if (!(binding.role == Binding::clip ? transfer(lease, inside, outside) : transfer(lease, outside, inside)))
        return false;
    }
    return true;
  }

  bool bind_picture(const Pass& pass, int64 index) {
    const Binding& binding = filter.bindings[index];
    const View& shape = pass.tensors[index];
    Argument& argument = arguments[index];
    const Picture& picture = *pictures_of(binding, shape);
    const int planes = planes_in(binding, shape);
    const bool packed = binding.layout == Layout::packed;
    argument.is_assembled =
        frames_in(binding, shape) > 1 || (planes > 1 && !(packed && is_interleaved(picture, planes, shape.dtype)));
    if (!argument.is_assembled) {
      argument.view = view_of(picture.planes[pass.plane_of(binding)], shape, binding.layout);
      if (packed) argument.view.shape[shape.rank - 1] = planes;
      return true;
    }
    if (packed) {  // a GPU's copy engine is no good at single samples
      argument.host_memory = os::allocate(shape.bytes());
      if (!argument.host_memory) return lease.error.out_of_memory();
      argument.view = dense_like(shape, argument.host_memory, false);
    } else {
      Buffer& buffer = lease.workspace.copies[index];
      if (!lease.reserve(buffer, shape.bytes())) return false;
      argument.view = dense_like(shape, buffer.data, lease.device.is_gpu());
    }
    return binding.role == Binding::result || move_planes(pass, binding, argument.view);
  }

  bool bind(const Pass& pass, int64 index) {
    const Binding::Role role = filter.bindings[index].role;
    Argument& argument = arguments[index];
    if (role == Binding::table) {
      argument.view = dense_like(pass.tensors[index], instance.tables_[index], lease.device.is_gpu());
    } else if (role == Binding::property) {
      argument.view = dense_like(pass.tensors[index], argument.next_values, false);
      argument.next_values += argument.view.bytes();
    } else if (!bind_picture(pass, index)) {
      return false;
    }
    argument.tensor = tensor_of(argument.view, lease.device);
    tensors[index] = &argument.tensor;
    return true;
  }

  bool run(int turn) {
    const Pass& pass = instance.passes_[turn];
    const Function& function = this_package.functions[filter.function];
    for (int64 index = 0; index < arguments.count(); ++index)
      if (!bind(pass, index)) return false;
    if (!enqueue(lease, function, tensors.begin(), params[turn].pointers.begin())) return false;
    for (int64 index = function.input_count; index < arguments.count(); ++index) {
      const Argument& output = arguments[index];
      if (!output.is_assembled) continue;
      if ((output.host_memory && !lease.finish()) || !move_planes(pass, filter.bindings[index], output.view))
        return false;
    }
    return true;
  }

  bool place_properties(Properties& properties) {
    int64 words = filter.edits.count;
    for (int64 index = 0; index < arguments.count(); ++index)
      for (const Pass& pass : instance.passes())
        if (filter.bindings[index].role == Binding::property) words += pass.tensors[index].count;
    properties.items.truncate(0);
    if (!properties.memory.resize(words)) return false;
    uint64* next = properties.memory.begin();
    for (int64 index = 0; instance.pass_count_ > 0 && index < arguments.count(); ++index) {
      if (filter.bindings[index].role != Binding::property) continue;
      View values = {reinterpret_cast<char*>(next), false, instance.passes_[0].tensors[index].dtype, 1, 0, {}, {1}};
      for (const Pass& pass : instance.passes()) values.shape[0] = values.count += pass.tensors[index].count;
      arguments[index].next_values = values.data;
      next += values.count;
      if (!properties.items.push({filter.bindings[index].property_name, values})) return false;
    }
    if (instance.pass_count_ == 0) return true;
    for (const Edit& edit : filter.edits)
      if (!properties.items.push({edit.name, place_edit(edit, *next++)})) return false;
    return true;
  }

  View place_edit(const Edit& edit, uint64& memory) const {
    DType dtype = edit.kind == Edit::real ? DType::float64 : DType::int64;
    if (edit.kind == Edit::param) {
      const int64 index = static_cast<int64>(edit.value);
      dtype = this_package.functions[filter.function].params[index].dtype;
      memory = params[0].bits[index];
    } else {
      memory = to_bits(edit.value, dtype);
    }
    const int64 count = edit.kind != Edit::drop;
    return {reinterpret_cast<char*>(&memory), false, dtype, 1, count, {count}, {1}};
  }

  bool prepare(Properties& properties) {
    for (int turn = 0; turn < instance.pass_count_; ++turn)
      if (!instance.find_params(instance.passes_[turn], frame, params[turn], lease.error)) return false;
    const int64 count = filter.bindings.count;
    List<Buffer>& copies = lease.workspace.copies;
    if (!arguments.resize(count) || !tensors.resize(count) || (copies.count() < count && !copies.resize(count)) ||
        !place_properties(properties))
      return lease.error.out_of_memory();
    int64 pinned = 0;
    for (const Pass& pass : instance.passes())
      for (int64 index = 0; index < count; ++index) {
        const Binding& binding = filter.bindings[index];
        const View& tensor = pass.tensors[index];
        const int64 parts = frames_in(binding, tensor) * planes_in(binding, tensor);
        if (binding.role != Binding::table) pinned += parts * pinned_size(tensor.bytes() / parts);
      }
    return !lease.device.is_gpu() || lease.reserve_pinned(pinned);
  }
};

bool Instance::process(const Frame& frame, const Picture* inputs, const Picture& result, Properties& properties,
                       Error& error) const {
  const auto filter = [&](Lease& lease) {
    Job job = {*this, *filter_, frame, inputs, result, lease};
    if (job.prepare(properties))
      for (int turn = 0; turn < pass_count_; ++turn)
        if (!job.run(turn)) break;
    lease.finish();  // while the job's host memory is there
  };
  if (!with_lease(*context_, error, filter)) return false;
  for (int plane = 0; plane < result_.planes; ++plane)
    if (result_.dtype == DType::uint16 && result_.bits < 16 && writes(plane))
      limit(result.planes[plane], result_, plane);
  return true;
}

}  // namespace aotpack::video
