#include "instance.h"

#include "../calls/invoke.h"
#include "../exe/numbers.h"

namespace aotpack::video {
namespace {

// Filters on one device share a context, so a long script loads its code once and has one pool of GPU memory.
struct Shared : OnHeap {
  Shared* next;
  Text device;
  Context* context;
  int64 users;
};

os::Mutex mutex;
Shared* first_shared = nullptr;

// Null on failure. A context that has had a fault is never given out again.
Context* share_context(const char* device, Error& error) {
  const os::Lock lock(mutex);
  for (Shared* shared = first_shared; shared; shared = shared->next) {
    Error fault;
    if (!equal(shared->device.c_str(), device ? device : "") || !shared->context->pool.check_health(fault)) continue;
    ++shared->users;
    return shared->context;
  }
  Context* const context = open_context(this_package, embedded_bundle(), device, error);
  if (!context) return nullptr;
  if (Shared* const shared = new Shared{{}, first_shared, format("{}", device ? device : ""), context, 1}) {
    first_shared = shared;
    return context;
  }
  close_context(context);
  error.out_of_memory();
  return nullptr;
}

// The last filter to leave a context closes it.
void leave_context(Context* context) {
  const os::Lock lock(mutex);
  Shared** link = &first_shared;
  while ((*link)->context != context) link = &(*link)->next;
  Shared* const shared = *link;
  if (--shared->users > 0) return;
  *link = shared->next;
  close_context(context);
  delete shared;
}

}  // namespace

Instance::~Instance() {
  if (!context_ || os::is_shutting_down()) return;
  {
    Error ignored;  // a lost device must still close
    const DeviceScope scope(context_->device, ignored);
    for (void* const table : tables_) release(context_->device, table);
  }
  leave_context(context_);
}

bool Instance::open(const Request& request, Error& error) {
  filter_ = &request.filter;
  clip_ = request.clips[0];
  const Variant* const variant = check_options(request, error) ? choose_variant(request, error) : nullptr;
  if (!variant) return false;
  for (int plane = 0; plane < (filter_->by_plane ? request.clips[0].colour_planes() : 1); ++plane) {
    if (!is_chosen(request, plane)) continue;
    Pass& pass = passes_[pass_count_++];
    pass.plane = plane;
    if (!pass.lay_out(request, *variant, error) || !pass.params.bind(request, plane, error)) return false;
  }
  if (!find_result(request, *variant, passes(), result_, error)) return false;

  context_ = share_context(request.device, error);
  if (!context_) return false;
  return with_lease(*context_, error, [&](Lease& lease) {
    if (check_passes(lease, *variant)) upload_tables(lease, request);
  });
}

bool Instance::find_params(const Pass& pass, const Frame& frame, ParamValues& values, Error& error) const {
  return pass.params.find(*filter_, {frame, clip_, result_, filter_->by_plane, pass.plane}, values, error);
}

// The function's own conditions, such as reads being in range, need only sizes and params. They are tried here for a
// frame with no properties, and again for each real one.
bool Instance::check_passes(Lease& lease, const Variant& variant) const {
  Arguments& arguments = lease.workspace.arguments;
  for (const Pass& pass : passes()) {
    ParamValues params;
    if (Error unknown; !find_params(pass, {}, params, unknown)) continue;
    arguments.sizes.truncate(0);
    for (const int64 size : pass.sizes)
      if (!arguments.sizes.push(size)) return lease.error.out_of_memory();
    arguments.function = &this_package.functions[filter_->function];
    arguments.variant = &variant;
    arguments.params = params.pointers.begin();
    CallState state = {lease, {}, 0};
    Call call(state);
    variant.check(call);
  }
  return !lease.error.failed();
}

bool Instance::upload_tables(Lease& lease, const Request& request) {
  if (!tables_.resize(filter_->bindings.count)) return lease.error.out_of_memory();
  for (int64 tensor = 0; pass_count_ > 0 && tensor < tables_.count(); ++tensor) {
    const Binding& binding = filter_->bindings[tensor];
    if (binding.role != Binding::table) continue;
    const View& shape = passes_[0].tensors[tensor];
    List<char> memory;
    if (!memory.resize(shape.bytes())) return lease.error.out_of_memory();
    const View table = dense_like(shape, memory.begin(), false);
    for (int64 index = 0; index < table.count; ++index)
      store(table, index, request.options[binding.index].bits(index, table.dtype));
    if ((!tables_[tensor] && !allocate(lease.device, table.bytes(), tables_[tensor], lease.error)) ||
        !transfer(lease, dense_like(table, tables_[tensor], lease.device.is_gpu()), table))
      return false;
  }
  return lease.finish();
}

bool Instance::writes(int plane) const {
  for (const Pass& pass : passes())
    for (int64 tensor = 0; tensor < pass.tensors.count(); ++tensor) {
      const Binding& binding = filter_->bindings[tensor];
      const int offset = plane - pass.plane_of(binding);
      if (binding.role == Binding::result && offset >= 0 && offset < planes_in(binding, pass.tensors[tensor]))
        return true;
    }
  return false;
}

int64 Instance::window(int clip) const {
  int64 widest = 1;
  for (int64 tensor = 0; pass_count_ > 0 && tensor < filter_->bindings.count; ++tensor) {
    const Binding& binding = filter_->bindings[tensor];
    const int64 frames = frames_in(binding, passes_[0].tensors[tensor]);
    if (binding.role == Binding::clip && binding.index == clip && frames > widest) widest = frames;
  }
  return widest;
}

}  // namespace aotpack::video
