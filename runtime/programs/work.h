// Something for a stream to do. It owns all that it needs, so it can be queued now, or kept in a graph for later.
#pragma once

#include <functional>

#include "cards.h"

namespace aotpack::programs {

struct Work {
  hipGraphNodeType type;
  std::function<void(const Current&, hipStream_t)> queue;
};

// Each checks what it's given.
Work launch_work(const hipKernelNodeParams& launch, bool cooperative = false);
Work copy_work(const hipMemcpy3DParms& copy);
Work copy_work(void* to, const void* from, size_t bytes, hipMemcpyKind kind);
Work fill_work(const hipMemsetParams& fill);
Work host_work(const hipHostNodeParams& call);
Work record_work(hipEvent_t event);
Work wait_work(hipEvent_t event);

inline Work no_work(hipGraphNodeType type) {
  return {type, [](const Current&, hipStream_t) {}};
}

// Queues it, or adds it to the graph that the stream is capturing.
void submit(hipStream_t stream, Work work);

// Stream capture: what is given to a capturing stream becomes a node, and events between such streams become edges.
bool is_capturing(hipStream_t stream);
bool is_captured(hipEvent_t event);

// Each tells whether a capture took the call, which then isn't for the driver.
bool capture_work(hipStream_t stream, Work& work);
bool capture_record(hipStream_t stream, hipEvent_t event);
bool capture_wait(hipStream_t stream, hipEvent_t event);

// For a call that no graph can hold. It also spoils the capture, as in HIP and CUDA.
void refuse_during_capture(hipStream_t stream);

// The driver may give a destroyed handle out again.
void leave_capture(hipStream_t stream);
void forget_captured(hipEvent_t event);

// What the driver calls a stream. Not every HIP knows hipStreamLegacy.
inline hipStream_t driver_stream(hipStream_t stream) { return stream == hipStreamLegacy ? nullptr : stream; }

}  // namespace aotpack::programs
