// One instance of a frei0r effect. Any number of threads may use it at once, as MLT's do for the slices of a frame.
#pragma once

#include "../instance.h"
#include "canvas.h"

namespace aotpack::video::frei0r {

constexpr int max_clips = 3;

struct Setting {
  double value;
  bool is_set;  // by the host
};

inline bool is_packed(const Filter& filter, Binding::Role role, int clip) {
  for (const Binding& binding : filter.bindings)
    if (binding.role == role && (role == Binding::result || binding.index == clip))
      return binding.layout == Layout::packed;
  return false;
}

// All that one call needs to itself.
struct Worker : OnHeap {
  const Filter& filter;
  const Format& format;
  Worker* next = nullptr;
  int64 revision = 0;
  List<Setting> settings = {};
  Instance* instance = nullptr;
  Canvas inputs[max_clips] = {};
  Canvas output = {};

  ~Worker() { delete instance; }

  // The new instance opens before the old one closes, so the two share the loaded kernels.
  bool reopen(Error& error) {
    List<Values> options;
    bool has_memory = options.resize(settings.count()) && output.prepare(format, is_packed(filter, Binding::result, 0));
    for (int clip = 0; clip < filter.clips.count; ++clip)
      has_memory = has_memory && inputs[clip].prepare(format, is_packed(filter, Binding::clip, clip));
    Instance* const fresh = has_memory ? new Instance : nullptr;
    if (!fresh) return error.out_of_memory();
    for (int64 index = 0; index < settings.count(); ++index)
      if (settings[index].is_set) options[index] = {&settings[index].value, nullptr, 1};
    const Format clips[max_clips] = {format, format, format};
    const bool opened =
        fresh->open({filter, {clips, filter.clips.count}, options}, error) && check_result(fresh->result(), error);
    delete (opened ? instance : fresh);
    if (opened) instance = fresh;
    return opened;
  }

  bool check_result(const Format& result, Error& error) const {
    const bool same_size = result.width == format.width && result.height == format.height;
    if (same_size && result.dtype == DType::uint8 && result.family == Family::rgb) return true;
    return error.refuse("the result must be 8-bit RGB of {}x{} pixels, as the frame is", format.width, format.height);
  }

  bool run(int64 number, const Pixel* const* frames, Pixel* result, Error& error) const {
    Picture pictures[max_clips];
    for (int clip = 0; clip < filter.clips.count; ++clip) {
      if (!frames[clip]) return error.refuse("the host gave no frame for '{}'", filter.clips[clip].name);
      pictures[clip] = inputs[clip].read(frames[clip], result);
    }
    Properties unused;
    if (!instance->process({number}, pictures, output.place(result), unused, error)) return false;
    Pixel kept = 0;
    for (int plane = 0; plane < max_planes; ++plane)
      if (!instance->writes(plane)) kept |= 0xffu << 8 * plane;
    output.finish(result, frames[0], kept);
    return true;
  }
};

class Effect : public OnHeap {
 public:
  // Null on failure, after a line on standard error.
  static Effect* make(const Filter& filter, int64 width, int64 height) {
    Error error;
    Effect* const effect = new Effect(filter, width, height);
    if (effect && effect->settings_.resize(filter.options.count)) {
      effect->idle_ = effect->take_worker(error);
    } else {
      error.out_of_memory();
    }
    if (!error.failed()) return effect;
    complain(filter, error, "");
    delete effect;
    return nullptr;
  }

  ~Effect() {
    while (Worker* const worker = idle_) {
      idle_ = worker->next;
      delete worker;
    }
  }

  // By the position in Filter::options.
  void set(int64 option, double value) {
    const os::Lock lock(mutex_);
    Setting& setting = settings_[option];
    if (!setting.is_set || setting.value != value) ++revision_;  // some hosts set every param for every frame
    setting = {value, true};
  }

  double get(int64 option) {
    const os::Lock lock(mutex_);
    return settings_[option].is_set ? settings_[option].value : filter.options[option].preset;
  }

  void update(double time, const Pixel* const* frames, Pixel* result) {
    Error error;
    const int64 number = number_frame({time, reinterpret_cast<uint64>(frames[0]), reinterpret_cast<uint64>(result)});
    Worker* const worker = take_worker(error);
    if (error.failed() || !worker->run(number, frames, result, error))
      memmove(result, frames[0], format_.width * format_.height * sizeof(Pixel));
    give_back(worker, error);
  }

  const Filter& filter;

 private:
  // The call that began the latest frame.
  struct Start {
    double time;
    uint64 input;
    uint64 result;
  };

  Effect(const Filter& filter, int64 width, int64 height)
      : filter(filter), format_{Family::rgb, DType::uint8, 8, max_planes, 0, 0, width, height} {}

  // Where it fails, there may still be a worker to give back.
  Worker* take_worker(Error& error) {
    Worker* worker;
    {
      const os::Lock lock(mutex_);
      worker = idle_ ? idle_ : new Worker{{}, filter, format_};
      if (idle_) idle_ = idle_->next;
      if (worker && worker->revision == revision_) return worker;
      if (!worker || !worker->settings.resize(settings_.count())) {
        error.out_of_memory();
        return worker;
      }
      for (int64 index = 0; index < settings_.count(); ++index) worker->settings[index] = settings_[index];
      worker->revision = revision_;
    }
    worker->reopen(error);
    return worker;
  }

  void give_back(Worker* worker, const Error& error) {
    const os::Lock lock(mutex_);
    if (worker) {
      worker->next = idle_;
      idle_ = worker;
    }
    if (error.failed()) ++revision_;  // so that a device which was lost is opened again
    if (error.failed() && !failing_) complain(filter, error, "  frames pass through unfiltered until it recovers\n");
    failing_ = error.failed();
  }

  // The slices of one frame have its time, and lie a whole number of slices apart in both its input and its result.
  int64 number_frame(const Start& call) {
    const os::Lock lock(mutex_);
    const int64 bytes = format_.width * format_.height * sizeof(Pixel), apart = call.result - start_.result;
    const bool is_slice = frames_ > 0 && call.time == start_.time && apart != 0 && apart % bytes == 0 &&
                          call.input - start_.input == call.result - start_.result;
    if (is_slice) return frames_ - 1;
    start_ = call;
    return frames_++;
  }

  static void complain(const Filter& filter, const Error& error, const char* outcome) {
    os::write(os::Stream::error, format("frei0r effect {}: {}\n{}", filter.name, error.text, outcome));
  }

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
