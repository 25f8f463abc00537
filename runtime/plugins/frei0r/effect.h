// One instance of a frei0r effect. Any number of threads may use it at once, as MLT's do for the slices of a frame.
#pragma once

#include "../../base/list.h"
#include "../../os/os.h"
#include "../instance.h"
#include "plugin.h"

namespace aotpack::video::frei0r {

constexpr int max_clips = 3;

class Effect : public OnHeap {
 public:
  // Null on failure, after a line on standard error.
  static Effect* make(const Filter& filter, int64 width, int64 height);
  ~Effect();

  // By the position in Filter::options.
  void set(int64 option, double value);
  double get(int64 option);

  void update(double time, const Pixel* const* frames, Pixel* result);

  const Filter& filter;

 private:
  struct Worker;

  struct Setting {
    double value;
    bool is_set;  // by the host
  };

  // The call that began the latest frame.
  struct Start {
    double time;
    uint64 input;
    uint64 result;
  };

  Effect(const Filter& filter, int64 width, int64 height);

  Worker* take_worker(Error& error);
  void give_back(Worker* worker, const Error& error);
  int64 number_frame(const Start& call);

  const Format format_;
  os::Mutex mutex_;  // guards the rest
  List<Setting> settings_;
  int64 revision_ = 1;  // workers of an earlier one must open again
  Worker* idle_ = nullptr;
  Start start_ = {};
  int64 frames_ = 0;
  bool failing_ = false;
};

}  // namespace aotpack::video::frei0r
