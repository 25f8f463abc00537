// The boundary of the C API of hand-written kernels.
#include "../calls/boundary.h"
#include "launch.h"

namespace aotpack::api {
namespace {

// Runs `work` with a lease on a GPU, and gives the status.
template <typename Work>
int on_gpu(Context* context, ErrorText* text, const Work& work) {
  Error error;
  if (!check_context(context, this_package, error)) return report(error, text);
  if (!context->device.is_gpu()) {
    error.refuse(
        "the context is open on the cpu, and hand-written kernels need a GPU\n  with none, use the device sim");
  } else {
    with_lease(*context, error, work);
  }
  return report(error, text);
}

bool given(const void* pointer, const char* name, Error& error) {
  return pointer || error.refuse("'{}' is null", name);
}

const Symbol* pick(Span<const Symbol> symbols, int index, const char* what, Error& error) {
  if (index >= 0 && index < symbols.count) return &symbols[index];
  error.refuse("'{}' is {}, and the package has {} of them", what, index, symbols.count);
  return nullptr;
}

// So that C's `{.grid = {n}}` means what it seems to.
Launch with_ones(Launch launch) {
  unsigned* const extents[] = {&launch.grid.y, &launch.grid.z, &launch.block.y, &launch.block.z};
  for (unsigned* const extent : extents) *extent += *extent == 0;
  return launch;
}

template <typename Work>
int with_kernel(Context* context, int index, const Launch* launch, ErrorText* text, const Work& work) {
  return on_gpu(context, text, [&](Lease& lease) {
    const Symbol* const symbol = pick(package_kernels, index, "kernel", lease.error);
    if (!symbol || !given(launch, "launch", lease.error)) return;
    if (void* const handle = find_kernel(lease, symbol->in_code))
      work(lease, LoadedKernel{lease.device, handle, symbol->name}, with_ones(*launch));
  });
}

bool locate(Lease& lease, int index, void*& address, size_t& bytes) {
  const Symbol* const symbol = pick(package_variables, index, "variable", lease.error);
  const Driver& driver = lease.device.driver;
  if (symbol && !driver.find_variable)
    lease.error.fail(Status::no_device, "{} can't find device variables", driver.dialect->version(driver));
  return !lease.error.failed() &&
         driver.succeeded(driver.find_variable(&address, &bytes, lease.context.module, symbol->in_code), lease.error,
                          "find the variable {}", symbol->name);
}

bool check_size(uint64 bytes, Error& error) {
  return bytes <= uint64{max_size} || error.refuse("'bytes' is {}, and the most is 2^40", bytes);
}

View bytes_at(const void* data, bool on_device, int64 count) {
  return {static_cast<char*>(const_cast<void*>(data)), on_device, DType::uint8, 1, count, {count}, {1}};
}

void copy(Lease& lease, void* to, bool to_device, const void* from, bool from_device, uint64 bytes) {
  Error& error = lease.error;
  if (bytes > 0 && check_size(bytes, error) && given(to, "to", error) && given(from, "from", error))
    transfer(lease, bytes_at(to, to_device, bytes), bytes_at(from, from_device, bytes));
}

}  // namespace

int kernel_launch(Context* context, int index, const Launch* wanted, void** arguments, ErrorText* text) {
  return with_kernel(context, index, wanted, text, [&](Lease& lease, const LoadedKernel& kernel, Launch launch) {
    if (launch.grid.x == 0) return;
    if (!launch.stream) launch.stream = lease.queue();
    queue_launch(lease, kernel, launch, arguments);
  });
}

int kernel_occupancy(Context* context, int index, const Launch* wanted, int* per_multiprocessor, int* resident,
                     ErrorText* text) {
  return with_kernel(context, index, wanted, text, [&](Lease& lease, const LoadedKernel& kernel, Launch launch) {
    int blocks = 0;
    if (!blocks_per_multiprocessor(kernel, launch, blocks, lease.error)) return;
    if (per_multiprocessor) *per_multiprocessor = blocks;
    if (resident) *resident = blocks * lease.device.gpu.multiprocessors;
  });
}

int variable_locate(Context* context, int variable, void** address, ErrorText* text) {
  return on_gpu(context, text, [&](Lease& lease) {
    if (size_t bytes = 0; given(address, "address", lease.error)) locate(lease, variable, *address, bytes);
  });
}

int variable_write(Context* context, int variable, const void* from, ErrorText* text) {
  return on_gpu(context, text, [&](Lease& lease) {
    void* address = nullptr;
    if (size_t bytes = 0; locate(lease, variable, address, bytes)) copy(lease, address, true, from, false, bytes);
  });
}

int variable_read(Context* context, int variable, void* to, ErrorText* text) {
  return on_gpu(context, text, [&](Lease& lease) {
    void* address = nullptr;
    if (size_t bytes = 0; locate(lease, variable, address, bytes)) copy(lease, to, false, address, true, bytes);
  });
}

int memory_alloc(Context* context, uint64 bytes, void** memory, ErrorText* text) {
  return on_gpu(context, text, [&](Lease& lease) {
    if (given(memory, "memory", lease.error) && check_size(bytes, lease.error))
      allocate(lease.device, bytes, *memory, lease.error);
  });
}

void memory_free(Context* context, void* memory) {
  Tensor tensor = {};
  tensor.data = memory;
  tensor_free(context, &tensor);
}

int memory_copy(Context* context, void* to, bool to_device, const void* from, bool from_device, uint64 bytes,
                ErrorText* text) {
  return on_gpu(context, text, [&](Lease& lease) { copy(lease, to, to_device, from, from_device, bytes); });
}

int memory_fill(Context* context, void* memory, unsigned char value, uint64 bytes, ErrorText* text) {
  return on_gpu(context, text, [&](Lease& lease) {
    if (bytes > 0 && check_size(bytes, lease.error) && given(memory, "memory", lease.error))
      queue_fill(lease, memory, value, bytes);
  });
}

int stream_create(Context* context, void** stream, ErrorText* text) {
  return on_gpu(context, text, [&](Lease& lease) {
    const Driver& driver = lease.device.driver;
    if (!given(stream, "stream", lease.error) ||
        !driver.succeeded(driver.create_stream(stream, 0), lease.error, "create a stream"))
      return;
    const os::Lock lock(context->streams_mutex);
    if (context->streams.push(*stream)) return;
    driver.destroy_stream(*stream);
    lease.error.out_of_memory();
  });
}

int stream_wait(Context* context, void* stream, ErrorText* text) {
  return on_gpu(context, text, [&](Lease& lease) { stream ? lease.wait_for(stream) : lease.finish(); });
}

void stream_destroy(Context* context, void* stream) {
  if (!context || !stream || !context->device.is_gpu() || os::is_shutting_down()) return;
  Error ignored;  // a lost device must still let go of it
  const DeviceScope scope(context->device, ignored);
  context->device.driver.synchronize(stream);
  context->pacer.forget(stream);
  const os::Lock lock(context->streams_mutex);
  int64 kept = 0;
  for (void* const other : context->streams)
    if (other != stream) context->streams[kept++] = other;
  context->streams.truncate(kept);
  context->device.driver.destroy_stream(stream);
}

}  // namespace aotpack::api
