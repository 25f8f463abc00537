// Keeps what the driver hands to the GPU in one piece brief.
//
// Windows resets a GPU that hasn't yielded for 2 s. The end of a submission is where any GPU can, and HIP there
// gathers up to 256 commands of a stream into one, unless it is asked about the stream in between.
#pragma once

#include "../os/os.h"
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
  int make_room(const Device& device, void* stream, double threads);

  // For a stream that has been waited for, or is destroyed.
  void forget(void* stream);

 private:
  struct Load {
    void* stream;
    double share;  // of what one submission may have
  };

  bool overflows(void* stream, double share);

  os::Mutex mutex_;
  List<Load> loads_;
};

}  // namespace aotpack
