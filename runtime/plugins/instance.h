// A filter that has been set up for some clips and arguments. This is all that a host's glue needs.
#pragma once

#include "../calls/context.h"
#include "pass.h"

namespace aotpack::video {

// An output that isn't a picture, with each plane's values in turn; or an Edit. With no values, it is dropped.
struct Property {
  const char* name;
  View values;  // dense, in host memory, with one axis
};

struct Properties {
  List<Property> items;
  List<uint64> memory;
};

class Instance : public OnHeap {
 public:
  Instance() = default;
  Instance(const Instance&) = delete;
  ~Instance();

  // Makes every check that doesn't need a frame, and opens the device. Call it once. The request need not outlive it.
  bool open(const Request& request, Error& error);

  const Format& clip() const { return clip_; }  // the first
  const Format& result() const { return result_; }

  // The host copies any other plane from the first clip.
  bool writes(int plane) const;

  // How many frames of a clip each result needs. They start `window / 2` before the result's own.
  int64 window(int clip) const;

  // `inputs` has each clip's window in turn. Any number of threads may call at once.
  bool process(const Frame& frame, const Picture* inputs, const Picture& result, Properties& properties,
               Error& error) const;

 private:
  struct Job;

  Span<const Pass> passes() const { return {passes_, pass_count_}; }
  bool find_params(const Pass& pass, const Frame& frame, ParamValues& values, Error& error) const;
  bool check_passes(Lease& lease, const Variant& variant) const;
  bool upload_tables(Lease& lease, const Request& request);

  const Filter* filter_ = nullptr;
  Context* context_ = nullptr;
  Format clip_ = {};
  Format result_ = {};
  Pass passes_[3];
  int pass_count_ = 0;
  List<void*> tables_;  // by tensor, in the device's memory
};

}  // namespace aotpack::video
