// The C API's boundary: null checks, leases, and errors as a status and text.
#include "boundary.h"
#include "invoke.h"

namespace aotpack::api {
namespace {

bool check_destination(Context** context, Error& error) {
  return context || error.refuse("'context' is null, and must point to where the context is to be stored");
}

void allocate_tensor(const Device& device, Tensor* tensor, Error& error) {
  View view;
  void* data = nullptr;
  if (!read_shape(tensor, "tensor", view, error) || !allocate(device, view.bytes(), data, error)) return;
  tensor->data = data;
  tensor->device_type = device.is_gpu() ? device.driver.dialect->dlpack_device : dlpack_cpu;
  tensor->device_id = device.gpu.index;
  tensor->strides = nullptr;
  tensor->byte_offset = 0;
}

bool copy_tensor(Lease& lease, const Tensor* to_tensor, const Tensor* from_tensor) {
  Error& error = lease.error;
  View to, from;
  if (!read_tensor(to_tensor, "to", lease.device, to, error) ||
      !read_tensor(from_tensor, "from", lease.device, from, error))
    return false;
  if (to.dtype != from.dtype || to.rank != from.rank || memcmp(to.shape, from.shape, to.rank * sizeof(int64)) != 0)
    return error.refuse("'to' is {}, and must be {} as 'from' is", describe_view(to), describe_view(from));
  return check_distinct(to, "to", error) && check_apart(to, "to", from, "from", error) && transfer(lease, to, from);
}

}  // namespace

int list_gpus(const Package& package, Bytes bundle, GpuListing* gpus, int capacity, int* count, ErrorText* text) {
  Error error;
  List<Code> codes;
  List<GpuListing> found;
  if (!count) {
    error.refuse("'count' is null, and must point to where the number of GPUs is to be stored");
  } else if (capacity < 0 || (capacity > 0 && !gpus)) {
    error.refuse("'capacity' is {}, and must be the length of 'gpus'{}", capacity, gpus ? "" : ", which is null");
  } else {
    if (read_bundle(bundle, "the package's kernels.bin", codes, error))
      aotpack::list_gpus(package, codes, found, error);
    *count = static_cast<int>(found.count());
    for (int index = 0; index < *count && index < capacity; ++index) gpus[index] = found[index];
  }
  return report(error, text);
}

int context_open(const Package& package, Bytes bundle, const char* device, Context** context, ErrorText* text) {
  Error error;
  if (check_destination(context, error)) *context = open_context(package, bundle, device, error);
  return report(error, text);
}

int context_open_on_stream(const Package& package, Bytes bundle, const char* device, void* stream, Context** context,
                           ErrorText* text) {
  Error error;
  if (check_destination(context, error)) *context = open_context_on_stream(package, bundle, device, stream, error);
  return report(error, text);
}

int context_wait(Context* context, ErrorText* text) {
  Error error;
  if (check_context(context, error)) Lease(*context, error).finish();
  return report(error, text);
}

void context_close(Context* context) { close_context(context); }

const char* context_describe(const Context* context) { return context ? context->description.c_str() : ""; }

int tensor_alloc(Context* context, Tensor* tensor, ErrorText* text) {
  Error error;
  if (check_context(context, error))
    with_lease(*context, error, [&](Lease& lease) { allocate_tensor(lease.device, tensor, error); });
  return report(error, text);
}

void tensor_free(Context* context, Tensor* tensor) {
  if (!context || !tensor || os::is_shutting_down()) return;
  Error ignored;
  if (context->borrows_stream) Lease(*context, ignored).settle();  // queued work may use it
  DeviceScope scope(context->device, ignored);
  release(context->device, tensor->data);
  tensor->data = nullptr;
}

int tensor_copy(Context* context, const Tensor* to, const Tensor* from, ErrorText* text) {
  Error error;
  if (check_context(context, error)) with_lease(*context, error, [&](Lease& lease) { copy_tensor(lease, to, from); });
  return report(error, text);
}

int call(Context* context, const Package& package, int function, const Tensor* const* tensors,
         const void* const* params, ErrorText* text) {
  Error error;
  if (check_context(context, package, error))
    with_lease(*context, error, [&](Lease& lease) { enqueue(lease, package.functions[function], tensors, params); });
  return report(error, text);
}

}  // namespace aotpack::api
