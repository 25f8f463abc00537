// A package that is open on one device, and the right to use it.
#pragma once

#include "arguments.h"
#include "os.h"

namespace aotpack {

// Memory that is kept from one call to the next.
struct Buffer {
  void* data;
  int64 bytes;
};

struct CachedKernel {
  uint64 hash;
  char* name;
  void* handle;
};

// All that a call in flight changes.
struct Workspace {
  void* stream = nullptr;
  Arguments arguments;
  List<View> staged;     // the tensors as the plan sees them
  List<Buffer> staging;  // by tensor, in the device's memory
  List<Buffer> scratch;  // in the order that the plan asks, likewise
  Buffer packing = {};   // in host memory
  List<CachedKernel> kernels;
  bool has_queued_work = false;
  Text fault;  // why the stream can't be trusted any more
};

struct Context {
  const Package* package = nullptr;
  List<Code> codes;
  Device device = {};
  Text description;
  List<char> ptx;  // a terminated copy; a driver may keep pointing into the image that it loaded
  void* module = nullptr;
  os::Mutex mutex;
  Workspace workspace;

  static void* operator new(size_t size) noexcept { return malloc(size); }
  static void operator delete(void* memory) { free(memory); }
};

// Null on failure. The bundle must outlive the context.
Context* open_context(const Package& package, Bytes bundle, const char* device, Error& error);
void close_context(Context* context);

// Makes a device current for as long as it lives. The current device is per thread, and hosts call from any thread.
class DeviceScope {
 public:
  DeviceScope(const Device& device, Error& error);
  DeviceScope(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  const Device& device_;
  void* previous_ = nullptr;
  bool entered_ = false;
};

// Sole use of a workspace, with its device current. Check `error` before using it. There is one workspace for now, so
// callers take turns.
class Lease {
 public:
  Lease(Context& context, Error& error);
  Lease(const Lease&) = delete;
  ~Lease();

  // Waits for all queued work, even after a failure, so that nothing touches the caller's memory later.
  bool finish();

  // Grows a buffer in the device's memory, or the packing buffer. Its contents are lost.
  bool reserve(Buffer& buffer, int64 bytes);
  bool reserve_packing(int64 bytes);

  // The stream, for work that `finish` must wait for.
  void* queue() {
    workspace.has_queued_work = true;
    return workspace.stream;
  }

  const Context& context;
  const Device& device;
  Workspace& workspace;
  Error& error;

 private:
  os::Mutex& mutex_;
  DeviceScope scope_;
};

// Memory of a device, which must be current. The CPU's is host memory. No bytes give null.
bool allocate(const Device& device, int64 bytes, void*& memory, Error& error);
void release(const Device& device, void* memory);

}  // namespace aotpack
