// Keeps what the driver hands to the GPU in one piece brief.
//
// Windows resets a GPU that hasn't yielded for 2 s. The end of a submission is where any GPU can, and HIP there
// gathers up to 256 commands of a stream into one, unless it is asked about the stream in between.
#pragma once

#include "devices.h"

namespace aotpack {

// What a thread is taken to run at most, where no plan says more.
constexpr double usual_thread_instructions = 200000;

// This many usual threads last about as long on a small GPU as on a large one: under 2 s, with 64 lanes at 1 GHz to a
// compute unit.
inline int64 max_threads_in_one_piece(const Gpu& gpu) {
  return int64{gpu.compute_units > 0 ? gpu.compute_units : 1} << 19;
}

// Any thread may use it.
class Pacer {
 public:
  // Comes before each launch, and submits what the stream has gathered if the two together would be too much. The
  // device must be current. Gives the driver's code.
  int make_room(const Device& device, void* stream, double threads) {
    const Driver& driver = device.driver;
    if (driver.dialect->vendor != Vendor::amd) return 0;
    const double share = threads / static_cast<double>(max_threads_in_one_piece(device.gpu));
    if (!overflows(stream, share > least_share ? share : least_share) || is_capturing(driver.hip, stream)) return 0;
    if (!driver.hip.query_stream) return driver.synchronize(stream);
    driver.hip.query_stream(stream);  // a fault is for the next wait to report
    return 0;
  }

  // For a stream that has been waited for, or is destroyed.
  void forget(void* stream) {
    const os::Lock lock(mutex_);
    for (Load& load : loads_) {
      if (load.stream != stream) continue;
      load = loads_[loads_.count() - 1];
      return loads_.truncate(loads_.count() - 1);
    }
  }

 private:
  // Few threads may run long, as a matrix product's do, so no launch counts for less.
  static constexpr double least_share = 1.0 / 16;

  struct Load {
    void* stream;
    double share;  // of what one submission may have
  };

  bool overflows(void* stream, double share) {
    const os::Lock lock(mutex_);
    for (Load& load : loads_) {
      if (load.stream != stream) continue;
      const bool fits = load.share + share <= 1;
      load.share = fits ? load.share + share : share;
      return !fits;
    }
    return !loads_.push({stream, share});
  }

  // A stream that the caller is capturing into a graph gathers nothing, and a question would spoil the capture.
  static bool is_capturing(const HipFunctions& hip, void* stream) {
    int status = 0;
    return stream && hip.is_capturing && hip.is_capturing(stream, &status) == 0 && status != 0;
  }

  os::Mutex mutex_;
  List<Load> loads_;
};

}  // namespace aotpack
