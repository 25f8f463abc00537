// The API of aotpack/host/streams.h.
#include <memory>

#include "work.h"

namespace aotpack::programs {
namespace {

using Callback = std::function<void(hipError_t status)>;

void queue_callback(const Current& current, hipStream_t stream, Callback callback) {
  auto kept = std::make_unique<Callback>(std::move(callback));
  const auto call = [](void*, int status, void* data) {
    const std::unique_ptr<Callback> owned(static_cast<Callback*>(data));
    (*owned)(static_cast<hipError_t>(status));
  };
  check(offered(current.functions.add_callback)(stream, call, kept.get(), 0));
  kept.release();
}

// Since HIP 7, the driver crashes on some null handles.
hipEvent_t valid(hipEvent_t event) {
  require_gpu();
  require(event != nullptr, hipErrorInvalidHandle);
  return event;
}

hipEvent_t outside_capture(hipEvent_t event) {
  require(!is_captured(valid(event)), hipErrorCapturedEvent);
  return event;
}

// Work that isn't finished is an answer, and no failure for hipGetLastError.
template <typename Ask>
hipError_t readiness(Ask ask) {
  int code = 0;
  const hipError_t error = api([&] {
    const Current current;
    code = ask(current);
    if (code != hipErrorNotReady) current.check_finished(code);
  });
  return code == hipErrorNotReady ? hipErrorNotReady : error;
}

}  // namespace

Work host_work(const hipHostNodeParams& call) {
  require(call.fn != nullptr);
  return {hipGraphNodeTypeHost, [call](const Current& current, hipStream_t stream) {
            queue_callback(current, stream, [call](hipError_t status) {
              if (status == hipSuccess) call.fn(call.userData);
            });
          }};
}

Work record_work(hipEvent_t event) {
  return {hipGraphNodeTypeEventRecord, [event = valid(event)](const Current& current, hipStream_t stream) {
            check(offered(current.driver.record_event)(event, stream));
          }};
}

Work wait_work(hipEvent_t event) {
  return {hipGraphNodeTypeWaitEvent, [event = valid(event)](const Current& current, hipStream_t stream) {
            check(offered(current.functions.wait_for_event)(stream, event, 0));
          }};
}

void submit(hipStream_t stream, Work work) {
  if (!capture_work(stream, work)) work.queue(Current(), driver_stream(stream));
}

}  // namespace aotpack::programs

using namespace aotpack::programs;

hipError_t hipStreamCreate(hipStream_t* stream) { return hipStreamCreateWithFlags(stream, hipStreamDefault); }

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  return hipStreamCreateWithPriority(stream, flags, 0);
}

hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags, int priority) {
  return api([&] {
    void** const place = reinterpret_cast<void**>(&out(stream));
    const Current current;
    const auto with_priority = current.functions.create_priority_stream;
    check(priority && with_priority ? with_priority(place, flags, priority)
                                    : current.driver.create_stream(place, flags));
  });
}

hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return api([&] {
    const Current current;
    int range[2] = {};
    if (current.functions.priority_range) check(current.functions.priority_range(&range[0], &range[1]));
    if (least) *least = range[0];
    if (greatest) *greatest = range[1];
  });
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  return api([&] {
    if (process_is_ending()) return;
    require_gpu();
    require(driver_stream(stream) && stream != hipStreamPerThread, hipErrorInvalidHandle);
    leave_capture(stream);
    const Current current;
    current.context.pacer.forget(stream);
    check(current.driver.destroy_stream(stream));
  });
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  return api([&] {
    refuse_during_capture(stream);
    Current().wait_for(driver_stream(stream));
  });
}

hipError_t hipStreamQuery(hipStream_t stream) {
  return readiness([&](const Current& current) {
    refuse_during_capture(stream);
    return offered(current.functions.query_stream)(driver_stream(stream));
  });
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned) {
  return api([&] {
    if (!capture_wait(stream, valid(event))) submit(stream, wait_work(event));
  });
}

hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void* data, unsigned flags) {
  return api([&] {
    require(callback && flags == 0);
    refuse_during_capture(stream);
    queue_callback(Current(), driver_stream(stream), [=](hipError_t status) { callback(stream, status, data); });
  });
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data) {
  return api([&] { submit(stream, host_work({function, data})); });
}

hipError_t hipEventCreate(hipEvent_t* event) { return hipEventCreateWithFlags(event, hipEventDefault); }

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  return api([&] { check(offered(Current().driver.create_event)(reinterpret_cast<void**>(&out(event)), flags)); });
}

hipError_t hipEventDestroy(hipEvent_t event) {
  return api([&] {
    if (process_is_ending()) return;
    forget_captured(valid(event));
    check(offered(Current().driver.destroy_event)(event));
  });
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return api([&] {
    if (!capture_record(stream, valid(event))) submit(stream, record_work(event));
  });
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  return api([&] {
    const Current current;
    current.check_finished(offered(current.functions.synchronize_event)(outside_capture(event)));
  });
}

hipError_t hipEventQuery(hipEvent_t event) {
  return readiness(
      [&](const Current& current) { return offered(current.functions.query_event)(outside_capture(event)); });
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  return readiness([&](const Current& current) {
    return offered(current.driver.elapsed_milliseconds)(&out(milliseconds), outside_capture(start),
                                                        outside_capture(stop));
  });
}
