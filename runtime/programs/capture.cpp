// The capturing of streams into graphs.
#include <algorithm>
#include <memory>
#include <unordered_set>

#include "graphs.h"

namespace aotpack::programs {
namespace {

// hipStreamPerThread is a different stream in each thread.
const void* identity(hipStream_t stream) {
  static thread_local const char own = 0;
  return stream == hipStreamPerThread ? static_cast<const void*>(&own) : stream;
}

struct Capture {
  const void* origin;
  std::unique_ptr<ihipGraph> graph = std::make_unique<ihipGraph>();
  bool spoiled = false;
};

// A stream's or an event's place in a capture: the nodes that come just before it.
struct Place {
  std::shared_ptr<Capture> capture;
  std::vector<hipGraphNode*> after;

  [[noreturn]] void spoil(hipError_t error) const {
    capture->spoiled = true;
    throw error;
  }
};

// By stream or event.
struct Places : Locked<std::unordered_map<const void*, Place>> {
  Place* find(const void* handle) const {
    const auto found = all.find(handle);
    return found == all.end() ? nullptr : &found->second;
  }

  Place* find(hipStream_t stream) const { return find(identity(stream)); }

  // One that can take more work.
  Place* active(hipStream_t stream) const {
    Place* const place = find(stream);
    require(!place || !place->capture->spoiled, hipErrorStreamCaptureInvalidated);
    return place;
  }

  void end(const std::shared_ptr<Capture> capture) const {
    std::erase_if(all, [&](const auto& entry) { return entry.second.capture == capture; });
  }
};

bool everything_leads_to(const Place& end) {
  std::unordered_set<const hipGraphNode*> reached(end.after.begin(), end.after.end());
  const std::list<hipGraphNode>& nodes = end.capture->graph->nodes;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (!reached.contains(&*node)) return false;
    reached.insert(node->after.begin(), node->after.end());
  }
  return true;
}

}  // namespace

bool is_capturing(hipStream_t stream) { return Places().find(stream); }

bool is_captured(hipEvent_t event) { return Places().find(event); }

bool capture_work(hipStream_t stream, Work& work) {
  const Places places;
  Place* const place = places.active(stream);
  if (place) place->after = {place->capture->graph->add(std::move(work), place->after)};
  return place;
}

bool capture_record(hipStream_t stream, hipEvent_t event) {
  const Places places;
  const Place* const place = places.active(stream);
  if (place) {
    places.all[event] = *place;
  } else {
    places.all.erase(event);
  }
  return place;
}

bool capture_wait(hipStream_t stream, hipEvent_t event) {
  const Places places;
  Place* const waiting = places.active(stream);
  const Place* const recorded = places.find(event);
  if (!recorded) {
    if (waiting) waiting->spoil(hipErrorStreamCaptureIsolation);
    return false;
  }
  if (!driver_stream(stream)) recorded->spoil(hipErrorStreamCaptureUnsupported);
  if (!waiting) {
    places.all[identity(stream)] = *recorded;
    return true;
  }
  if (waiting->capture != recorded->capture) waiting->spoil(hipErrorStreamCaptureMerge);
  for (hipGraphNode* node : recorded->after)
    if (std::find(waiting->after.begin(), waiting->after.end(), node) == waiting->after.end())
      waiting->after.push_back(node);
  return true;
}

void refuse_during_capture(hipStream_t stream) {
  const Places places;
  if (const Place* const place = places.find(stream)) place->spoil(hipErrorStreamCaptureUnsupported);
}

void leave_capture(hipStream_t stream) {
  const Places places;
  const Place* const place = places.find(stream);
  if (place && place->capture->origin == stream) places.end(place->capture);
  places.all.erase(stream);
}

void forget_captured(hipEvent_t event) { Places().all.erase(event); }

}  // namespace aotpack::programs

using namespace aotpack::programs;

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode) {
  return api([&] {
    require(driver_stream(stream) != nullptr, hipErrorStreamCaptureUnsupported);
    const Places places;
    require(!places.find(stream), hipErrorIllegalState);
    places.all[identity(stream)] = {std::make_shared<Capture>(identity(stream)), {}};
  });
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  return api([&] {
    out(graph) = nullptr;
    const Places places;
    require(places.find(stream), hipErrorIllegalState);
    const Place end = *places.find(stream);
    if (end.capture->origin != identity(stream)) end.spoil(hipErrorStreamCaptureUnmatched);
    places.end(end.capture);
    require(!end.capture->spoiled, hipErrorStreamCaptureInvalidated);
    require(everything_leads_to(end), hipErrorStreamCaptureUnjoined);
    *graph = end.capture->graph.release();
  });
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  return api([&] {
    const Places places;
    const Place* const place = places.find(stream);
    out(status) = !place                    ? hipStreamCaptureStatusNone
                  : place->capture->spoiled ? hipStreamCaptureStatusInvalidated
                                            : hipStreamCaptureStatusActive;
  });
}
