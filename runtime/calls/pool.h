// What a call in flight needs for itself, and the bounded pool that lends it.
#pragma once

#include "../os/os.h"
#include "arguments.h"
#include "status_block.h"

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

// A result on its way to pinned memory. The caller's memory gets it only once the stream has finished without fault.
struct Delivery {
  View to;
  void* pinned;
};

// All that a call in flight changes.
struct Workspace {
  void* stream = nullptr;
  bool has_queued_work = false;
  Arguments arguments;
  List<View> placed;     // the tensors as the plan sees them
  List<Buffer> copies;   // by tensor, in the device's memory
  List<Buffer> scratch;  // in the order that the plan asks, likewise
  Buffer pinned = {};
  int64 pinned_used = 0;     // by work that is still queued
  int64 pinned_results = 0;  // how much of that, from its start, results are bound for
  List<Delivery> deliveries;
  List<CachedKernel> kernels;
  StatusBlock status;
};

// How much of the pool a lease keeps from others.
enum class Share { one_workspace, whole_pool };

class Pool {
 public:
  // A call with host tensors spends most of its time copying them, so there's use for about one to a CPU core.
  static constexpr int max_size = 16;

  // Waits until a workspace is free. Callers are served in order, and get the first free one, so that the others
  // cost nothing until calls overlap. It must be given back even if `error` is set.
  Workspace& take(Share share, Error& error);
  void give_back(Workspace& workspace, Share share);

  // How many leases have ever added to a workspace's buffers.
  void count_grower();
  int64 growers();

  // After a failed wait nothing on the device can be trusted, whichever call it belongs to.
  void record_fault(const Text& fault);
  bool check_health(Error& error);

  int size = max_size;
  Workspace workspaces[max_size];

 private:
  bool report_fault(Error& error) const;
  int tickets_for(Share share) const { return share == Share::whole_pool ? size : 1; }

  os::Mutex mutex_;
  os::Condition returned_;
  bool lent_[max_size] = {};
  int64 requests_ = 0;
  int64 returns_ = 0;
  int64 growers_ = 0;
  bool failed_ = false;
  Text fault_;
};

}  // namespace aotpack
