#include "api.h"
#include "queue.h"

namespace aotpack::sim {
namespace {

constexpr uintptr_t per_thread = 2;  // hipStreamPerThread

struct Event {
  Event* next;
  bool timed;
  Stream* stream;  // null until it's recorded
  double seconds;
};

Registry<Stream> streams{"the stream doesn't exist, or was destroyed"};
Registry<Event> events{"the event doesn't exist, or was destroyed"};
Stream default_streams[max_devices];

Stream* default_stream(int device) {
  Stream& stream = default_streams[device];
  stream.device = device;
  stream.is_default = true;
  return &stream;
}

void report_fault(const Event& event) {
  if (event.stream && event.stream->fault.status) synchronize(*event.stream);
}

}  // namespace

Stream& resolve(Stream* stream) {
  const int device = this_thread()->device;
  if (!stream) return *default_stream(device);
  if (uintptr_t(stream) == per_thread) {
    Stream*& own = this_thread()->own_streams[device];
    if (!own) own = allocated(streams.create());
    own->device = device;
    stream = own;
  }
  streams.check(stream);
  if (stream->device == device) return *stream;
  fail(hipErrorInvalidHandle, "the stream is of device %d, but this thread's device is %d", stream->device, device);
}

void synchronize(Stream& stream) {
  finish_stream(stream);
  stream.gathered = {};
  const Status status = stream.fault.status;
  stream.fault.status = hipSuccess;
  if (status) fail(status, "%s", stream.fault.text);
}

AOTPACK_SIM_EXPORT Status hipStreamCreateWithFlags(Stream** handle, unsigned flags) {
  return api_call(__func__, [&] {
    Stream*& stream = result(handle);
    stream = allocated(streams.create());
    stream->device = this_thread()->device;
    stream->non_blocking = flags & 1;
  });
}

AOTPACK_SIM_EXPORT Status hipStreamSynchronize(Stream* stream) {
  return api_call(__func__, [&] { synchronize(resolve(stream)); });
}

AOTPACK_SIM_EXPORT Status hipDeviceSynchronize() {
  return api_call(__func__, [&] {
    const int device = this_thread()->device;
    finish_device(device);
    for (Stream* stream = streams.first; stream; stream = stream->next)
      if (stream->device == device) synchronize(*stream);
    synchronize(*default_stream(device));
  });
}

AOTPACK_SIM_EXPORT Status hipStreamQuery(Stream* handle) {
  return api_call(__func__, [&] {
    Stream& stream = resolve(handle);
    stream.gathered = {};
    if (is_busy(stream)) fail(hipErrorNotReady, "the stream has work queued");
    fail_if(stream.fault);  // which is kept for the wait
  });
}

AOTPACK_SIM_EXPORT Status hipStreamWaitEvent(Stream* stream, Event* event, unsigned /* flags */) {
  return api_call(__func__, [&] {
    events.check(event);
    enqueue(resolve(stream), [event, now = ++last_serial] { finish_use(event, now); });
  });
}

// Like HIP's, the callback may not call HIP. It runs on whichever thread does the stream's work.
AOTPACK_SIM_EXPORT Status hipStreamAddCallback(Stream* stream, void (*callback)(Stream*, Status, void*), void* data,
                                               unsigned flags) {
  return api_call(__func__, [&] {
    if (!callback || flags) fail(hipErrorInvalidValue, "the callback is null, or the flags aren't 0");
    enqueue(resolve(stream), [=] { callback(stream, hipSuccess, data); });
  });
}

AOTPACK_SIM_EXPORT Status hipStreamDestroy(Stream* stream) {
  return api_call(__func__, [&] {
    streams.check(stream);
    finish_stream(*stream);
    for (Event* event = events.first; event; event = event->next)
      if (event->stream == stream) event->stream = default_stream(stream->device);
    if (Fault& heir = default_stream(stream->device)->fault; stream->fault.status && !heir.status) heir = stream->fault;
    streams.destroy(stream);
  });
}

AOTPACK_SIM_EXPORT Status hipEventCreateWithFlags(Event** handle, unsigned flags) {
  return api_call(__func__, [&] {
    constexpr unsigned disable_timing = 2;
    Event*& event = result(handle);
    event = allocated(events.create());
    event->timed = !(flags & disable_timing);
  });
}

AOTPACK_SIM_EXPORT Status hipEventRecord(Event* event, Stream* stream) {
  return api_call(__func__, [&] {
    events.check(event);
    event->stream = &resolve(stream);
    event->stream->gathered = {};
    enqueue(*event->stream, [=] { event->seconds = os::seconds(); }, event);
  });
}

AOTPACK_SIM_EXPORT Status hipEventSynchronize(Event* event) {
  return api_call(__func__, [&] {
    events.check(event);
    finish_use(event);
    report_fault(*event);
  });
}

AOTPACK_SIM_EXPORT Status hipEventQuery(Event* event) {
  return api_call(__func__, [&] {
    events.check(event);
    if (is_queued(event)) fail(hipErrorNotReady, "the event hasn't been reached yet");
    report_fault(*event);
  });
}

AOTPACK_SIM_EXPORT Status hipEventElapsedTime(float* milliseconds, Event* start, Event* stop) {
  return api_call(__func__, [&] {
    float& elapsed = result(milliseconds);
    events.check(start);
    events.check(stop);
    if (!start->stream || !stop->stream || !start->timed || !stop->timed)
      fail(hipErrorInvalidHandle, "both events must be recorded, with timing");
    if (is_queued(start) || is_queued(stop)) fail(hipErrorNotReady, "an event hasn't been reached yet");
    elapsed = float((stop->seconds - start->seconds) * 1e3);
  });
}

AOTPACK_SIM_EXPORT Status hipEventDestroy(Event* event) {
  return api_call(__func__, [&] {
    events.check(event);
    finish_use(event);
    events.destroy(event);
  });
}

}  // namespace aotpack::sim
