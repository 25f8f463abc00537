#include "invoke.h"

#include "call_state.h"
#include "transfer.h"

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

bool needs_staging(const View& view, const Lease& lease) {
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

bool stage(Lease& lease) {
  Workspace& workspace = lease.workspace;
  const List<View>& views = workspace.arguments.views;
  if (!workspace.staged.resize(views.count())) return lease.error.out_of_memory();
  if (workspace.staging.count() < views.count() && !workspace.staging.resize(views.count()))
    return lease.error.out_of_memory();
  if (lease.device.is_gpu() && !lease.reserve_pinned(pinned_size_of(views))) return false;
  for (int64 index = 0; index < views.count(); ++index) {
    const View& view = views[index];
    View& staged = workspace.staged[index] = view;
    if (!needs_staging(view, lease)) continue;
    if (!lease.reserve(workspace.staging[index], view.bytes())) return false;
    staged = dense_like(view, workspace.staging[index].data, lease.device.is_gpu());
    if (index < workspace.arguments.function->input_count && !transfer(lease, staged, view)) return false;
  }
  return true;
}

bool unstage(Lease& lease) {
  const Workspace& workspace = lease.workspace;
  const List<View>& views = workspace.arguments.views;
  for (int64 index = workspace.arguments.function->input_count; index < views.count(); ++index)
    if (needs_staging(views[index], lease) && !transfer(lease, views[index], workspace.staged[index])) return false;
  return true;
}

}  // namespace

bool invoke(Lease& lease, const Function& function, const Tensor* const* tensors, const void* const* params) {
  return enqueue(lease, function, tensors, params) && lease.conclude();
}

bool enqueue(Lease& lease, const Function& function, const Tensor* const* tensors, const void* const* params) {
  Arguments& arguments = lease.workspace.arguments;
  if (lease.error.failed() || !bind_arguments(function, tensors, params, lease.device, arguments, lease.error))
    return false;
  return run_step(lease, arguments.variant->check, {}) && stage(lease) && run_body(lease) && unstage(lease);
}

bool run_body(Lease& lease) {
  const Variant& variant = *lease.workspace.arguments.variant;
  const List<View>& staged = lease.workspace.staged;
  return run_step(lease, lease.device.is_gpu() ? variant.plan : variant.cpu, {staged.begin(), staged.count()});
}

}  // namespace aotpack
