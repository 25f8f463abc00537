#include "invoke.h"

namespace aotpack {
namespace {

bool run_step(Lease& lease, void (*step)(Call&), Span<const View> views) {
  CallState state = {lease, views, 0};
  Call call(state);
  step(call);
  if (!lease.device.is_gpu() && !lease.heed_alarms()) {
    const int64 inputs = lease.workspace.arguments.function->input_count;
    for (int64 index = 0; index < state.kept_outputs.count(); ++index)
      copy_on_host(views[inputs + index], state.kept_outputs[index]);
  }
  return !lease.error.failed();
}

bool needs_a_copy(const View& view, const Lease& lease) {
  if (!lease.device.is_gpu()) return !view.has_dense_rows();
  if (!view.on_device) return true;
  return lease.workspace.arguments.must_be_dense && (!view.is_dense() || reinterpret_cast<uint64>(view.data) % 16 != 0);
}

// With room for all of a call's host tensors, it waits only once.
int64 pinned_size_of(const List<View>& views) {
  int64 total = 0;
  for (const View& view : views) total += view.on_device ? 0 : pinned_size(view.bytes());
  return total;
}

bool copy_in(Lease& lease) {
  Workspace& workspace = lease.workspace;
  const List<View>& views = workspace.arguments.views;
  if (!workspace.placed.resize(views.count())) return lease.error.out_of_memory();
  if (workspace.copies.count() < views.count() && !workspace.copies.resize(views.count()))
    return lease.error.out_of_memory();
  if (lease.device.is_gpu() && !lease.reserve_pinned(pinned_size_of(views))) return false;
  for (int64 index = 0; index < views.count(); ++index) {
    const View& view = views[index];
    View& placed = workspace.placed[index] = view;
    if (!needs_a_copy(view, lease)) continue;
    if (!lease.reserve(workspace.copies[index], view.bytes())) return false;
    placed = dense_like(view, workspace.copies[index].data, lease.device.is_gpu());
    if (index < workspace.arguments.function->input_count && !transfer(lease, placed, view)) return false;
  }
  return true;
}

bool copy_out(Lease& lease) {
  const Workspace& workspace = lease.workspace;
  const List<View>& views = workspace.arguments.views;
  for (int64 index = workspace.arguments.function->input_count; index < views.count(); ++index)
    if (needs_a_copy(views[index], lease) && !transfer(lease, views[index], workspace.placed[index])) return false;
  return true;
}

}  // namespace

bool enqueue(Lease& lease, const Function& function, const Tensor* const* tensors, const void* const* params) {
  Arguments& arguments = lease.workspace.arguments;
  if (lease.error.failed() || !bind_arguments(function, tensors, params, lease.device, arguments, lease.error))
    return false;
  return run_step(lease, arguments.variant->check, {}) && copy_in(lease) && run_body(lease) && copy_out(lease);
}

bool run_body(Lease& lease) {
  const Variant& variant = *lease.workspace.arguments.variant;
  return run_step(lease, lease.device.is_gpu() ? variant.plan : variant.cpu, lease.workspace.placed);
}

}  // namespace aotpack
