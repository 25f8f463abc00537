#include "context.h"

namespace aotpack {
namespace {

bool load_code(Context& context, Error& error) {
  const Driver& driver = context.device.driver;
  const Code& code = *context.device.code;
  const void* image = code.image.items;
  if (code.vendor == Vendor::nvidia) {
    if (!context.ptx.resize(code.image.count + 1)) return error.out_of_memory();
    image = memcpy(context.ptx.begin(), image, code.image.count);
  }
  void* module = nullptr;
  const int result = driver.load_module(&module, image);
  if (result == 0) context.module = module;

  // Runtimes differ in which of these they give for one fault. The last is CUDA's, for PTX that is too new.
  const bool rejected = result == 200 || result == 209 || result == 218 || result == 222;
  if (!rejected) return driver.succeeded(result, error, "load the code for {}", context.description);
  const Text kind = code.vendor == Vendor::amd ? format("code object version {}", code.object_version) : format("PTX");
  return error.fail(Status::bad_package, "{} rejects this build's code for {} ({}) on {}: {}\n  {}",
                    driver.dialect->version(driver), code.target, kind, context.description,
                    driver.dialect->explain(driver, result),
                    code.object_version >= 6 ? "update the graphics driver: version 6 needs HIP 6.3 or later"
                                             : "update the graphics driver");
}

bool start_gpu(Context& context, Error& error) {
  Device& device = context.device;
  const Driver& driver = device.driver;
  if (!driver.succeeded(driver.dialect->attach(driver, device.gpu), error, "open {}", context.description))
    return false;
  DeviceScope scope(device, error);
  if (error.failed() || !load_code(context, error)) return false;
  // With no flags the stream waits for the default one, where callers most often fill their device tensors.
  void* stream = nullptr;
  if (!driver.succeeded(driver.create_stream(&stream, 0), error, "create a stream")) return false;
  context.workspace.stream = stream;
  return true;
}

bool start(Context& context, Bytes bundle, const char* device, Error& error) {
  if (!read_bundle(bundle, "the package's kernels.bin", context.codes, error)) return false;
  if (!choose_device(*context.package, context.codes, device, context.device, error)) return false;
  context.description = describe_device(context.device);
  return !context.device.is_gpu() || start_gpu(context, error);
}

void empty_workspace(const Device& device, Workspace& workspace) {
  for (const Buffer& buffer : workspace.staging) release(device, buffer.data);
  for (const Buffer& buffer : workspace.scratch) release(device, buffer.data);
  for (const CachedKernel& kernel : workspace.kernels) free(kernel.name);
  os::release(workspace.packing.data);
  if (workspace.stream) device.driver.destroy_stream(workspace.stream);
}

bool allocate_on_host(int64 bytes, void*& memory, Error& error) {
  memory = os::allocate(bytes);
  return memory || error.fail(Status::out_of_memory, "cannot allocate {} bytes of host memory", bytes);
}

}  // namespace

Context* open_context(const Package& package, Bytes bundle, const char* device, Error& error) {
  Context* const context = new Context;
  if (!context) {
    error.out_of_memory();
    return nullptr;
  }
  context->package = &package;
  if (start(*context, bundle, device, error)) return context;
  close_context(context);
  return nullptr;
}

void close_context(Context* context) {
  if (!context) return;
  Device& device = context->device;
  {
    Error ignored;  // a lost device must still close
    DeviceScope scope(device, ignored);
    empty_workspace(device, context->workspace);
    if (context->module) device.driver.unload_module(context->module);
  }
  if (device.is_gpu()) device.driver.dialect->detach(device.driver, device.gpu);
  delete context;
}

DeviceScope::DeviceScope(const Device& device, Error& error) : device_(device) {
  if (!device.is_gpu()) return;
  const Driver& driver = device.driver;
  entered_ =
      driver.succeeded(driver.dialect->enter(driver, device.gpu, previous_), error, "select {}", device.gpu.name);
}

DeviceScope::~DeviceScope() {
  if (entered_) device_.driver.dialect->leave(device_.driver, device_.gpu, previous_);
}

Lease::Lease(Context& context, Error& error)
    : context(context),
      device(context.device),
      workspace(context.workspace),
      error(error),
      mutex_(context.mutex),
      scope_(context.device, error) {
  mutex_.lock();
  if (!workspace.fault.empty())
    error.fail(Status::device_fault, "the device failed earlier: {}\n  close this context and open a new one",
               workspace.fault);
}

Lease::~Lease() {
  finish();
  mutex_.unlock();
}

bool Lease::finish() {
  if (!workspace.has_queued_work) return !error.failed();
  workspace.has_queued_work = false;
  const Driver& driver = device.driver;
  if (const int code = driver.synchronize(workspace.stream)) {
    workspace.fault = driver.dialect->explain(driver, code);
    error.fail(Status::device_fault, "{} failed: {}", context.description, workspace.fault);
  }
  return !error.failed();
}

bool Lease::reserve(Buffer& buffer, int64 bytes) {
  // The simulator guards the ends of allocations, so spare room would hide an overrun from it.
  if (device.simulated ? bytes == buffer.bytes : bytes <= buffer.bytes) return true;
  release(device, buffer.data);
  buffer = {};
  if (!allocate(device, bytes, buffer.data, error)) return false;
  buffer.bytes = bytes;
  return true;
}

bool Lease::reserve_packing(int64 bytes) {
  Buffer& buffer = workspace.packing;
  if (bytes <= buffer.bytes) return true;
  os::release(buffer.data);
  buffer = {};
  if (!allocate_on_host(bytes, buffer.data, error)) return false;
  buffer.bytes = bytes;
  return true;
}

bool allocate(const Device& device, int64 bytes, void*& memory, Error& error) {
  memory = nullptr;
  if (bytes == 0) return true;
  if (!device.is_gpu()) return allocate_on_host(bytes, memory, error);
  const int code = device.driver.allocate(&memory, bytes);
  if (code != 0) memory = nullptr;
  return device.driver.succeeded(code, error, "allocate {} bytes on {}", bytes, device.gpu.name);
}

void release(const Device& device, void* memory) {
  if (!device.is_gpu()) return os::release(memory);
  if (memory) device.driver.release(memory);
}

}  // namespace aotpack
