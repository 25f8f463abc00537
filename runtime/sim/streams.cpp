#include "streams.h"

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

Registry<Stream> streams;
Registry<Event> events;
Stream default_streams[max_devices];

Stream* default_stream(int device) {
  Stream& stream = default_streams[device];
  stream.device = device;
  stream.is_default = true;
  return &stream;
}

Status check(const Event* event) {
  return events.has(event) ? success : fail(invalid_handle, "the event doesn't exist, or was destroyed");
}

Status check(const Stream* stream) {
  return streams.has(stream) ? success : fail(invalid_handle, "the stream doesn't exist, or was destroyed");
}

Status outcome(const Event& event) {
  return event.stream && event.stream->fault.status ? synchronize(*event.stream) : success;
}

template <typename T>
Status create(Registry<T>& registry, T** object) {
  if (!object) return fail(invalid_value, "the result pointer is null");
  *object = registry.create();
  return *object ? success : fail(out_of_memory, "the host is out of memory");
}

}  // namespace

Status resolve(Stream*& stream) {
  const int device = this_thread()->device;
  if (!stream) {
    stream = default_stream(device);
    return success;
  }
  if (uintptr_t(stream) == per_thread) {
    Stream*& own = this_thread()->own_streams[device];
    if (Status status = own ? success : create(streams, &own)) return status;
    own->device = device;
    stream = own;
  }
  if (Status status = check(stream)) return status;
  if (stream->device == device) return success;
  return fail(invalid_handle, "the stream is of device %d, but this thread's device is %d", stream->device, device);
}

Status synchronize(Stream& stream) {
  finish_stream(stream);
  stream.gathered = {};
  const Status status = stream.fault.status;
  stream.fault.status = success;
  return status ? fail(status, "%s", stream.fault.text) : success;
}

AOTPACK_SIM_EXPORT Status hipStreamCreateWithFlags(Stream** stream, unsigned flags) {
  return api_call(__func__, [&] {
    if (Status status = create(streams, stream)) return status;
    (*stream)->device = this_thread()->device;
    (*stream)->non_blocking = flags & 1;
    return success;
  });
}

AOTPACK_SIM_EXPORT Status hipStreamSynchronize(Stream* stream) {
  return api_call(__func__, [&] {
    if (Status status = resolve(stream)) return status;
    return synchronize(*stream);
  });
}

AOTPACK_SIM_EXPORT Status hipDeviceSynchronize() {
  return api_call(__func__, [&] {
    const int device = this_thread()->device;
    finish_device(device);
    for (Stream* stream = streams.first; stream; stream = stream->next)
      if (Status status = stream->device == device ? synchronize(*stream) : success) return status;
    return synchronize(*default_stream(device));
  });
}

AOTPACK_SIM_EXPORT Status hipStreamQuery(Stream* stream) {
  return api_call(__func__, [&] {
    if (Status status = resolve(stream)) return status;
    stream->gathered = {};
    if (is_busy(*stream)) return fail(not_ready, "the stream has work queued");
    return stream->fault.status ? fail(stream->fault.status, "%s", stream->fault.text) : success;  // kept for the wait
  });
}

AOTPACK_SIM_EXPORT Status hipStreamWaitEvent(Stream* stream, Event* event, unsigned /* flags */) {
  return api_call(__func__, [&] {
    if (Status status = check(event)) return status;
    if (Status status = resolve(stream)) return status;
    return enqueue(stream, [event, now = next_serial()] { finish_use(event, now); });
  });
}

// Like HIP's, the callback may not call HIP. It runs on whichever thread does the stream's work.
AOTPACK_SIM_EXPORT Status hipStreamAddCallback(Stream* handle, void (*callback)(Stream*, Status, void*), void* data,
                                               unsigned flags) {
  return api_call(__func__, [&] {
    Stream* stream = handle;
    if (!callback || flags) return fail(invalid_value, "the callback is null, or the flags aren't 0");
    if (Status status = resolve(stream)) return status;
    return enqueue(stream, [=] { callback(handle, success, data); });
  });
}

AOTPACK_SIM_EXPORT Status hipStreamDestroy(Stream* stream) {
  return api_call(__func__, [&] {
    if (Status status = check(stream)) return status;
    finish_stream(*stream);
    for (Event* event = events.first; event; event = event->next)
      if (event->stream == stream) event->stream = default_stream(stream->device);
    if (Fault& heir = default_stream(stream->device)->fault; stream->fault.status && !heir.status) heir = stream->fault;
    streams.destroy(stream);
    return success;
  });
}

AOTPACK_SIM_EXPORT Status hipEventCreateWithFlags(Event** event, unsigned flags) {
  return api_call(__func__, [&] {
    constexpr unsigned disable_timing = 2;
    if (Status status = create(events, event)) return status;
    (*event)->timed = !(flags & disable_timing);
    return success;
  });
}

AOTPACK_SIM_EXPORT Status hipEventRecord(Event* event, Stream* stream) {
  return api_call(__func__, [&] {
    if (Status status = check(event)) return status;
    if (Status status = resolve(stream)) return status;
    event->stream = stream;
    stream->gathered = {};
    return enqueue(stream, [=] { event->seconds = os::seconds(); }, event);
  });
}

AOTPACK_SIM_EXPORT Status hipEventSynchronize(Event* event) {
  return api_call(__func__, [&] {
    if (Status status = check(event)) return status;
    finish_use(event);
    return outcome(*event);
  });
}

AOTPACK_SIM_EXPORT Status hipEventQuery(Event* event) {
  return api_call(__func__, [&] {
    if (Status status = check(event)) return status;
    return is_queued(event) ? fail(not_ready, "the event hasn't been reached yet") : outcome(*event);
  });
}

AOTPACK_SIM_EXPORT Status hipEventElapsedTime(float* milliseconds, Event* start, Event* stop) {
  return api_call(__func__, [&] {
    if (!milliseconds) return fail(invalid_value, "the result pointer is null");
    if (Status status = check(start)) return status;
    if (Status status = check(stop)) return status;
    if (!start->stream || !stop->stream || !start->timed || !stop->timed)
      return fail(invalid_handle, "both events must be recorded, with timing");
    if (is_queued(start) || is_queued(stop)) return fail(not_ready, "an event hasn't been reached yet");
    *milliseconds = float((stop->seconds - start->seconds) * 1e3);
    return success;
  });
}

AOTPACK_SIM_EXPORT Status hipEventDestroy(Event* event) {
  return api_call(__func__, [&] {
    if (Status status = check(event)) return status;
    finish_use(event);
    events.destroy(event);
    return success;
  });
}

}  // namespace aotpack::sim
