// HIP on Windows says that a wait succeeded after it has dropped the work. See status_block.h.
#pragma once

#include <list>
#include <mutex>
#include <optional>

#include "../calls/status_block.h"
#include "status.h"

namespace aotpack::programs {

// A card's status blocks, one for each thread that is waiting. The card must be current.
class Witnesses {
 public:
  // Waits for the stream, and fails unless the GPU got to its end. With none, it follows any other answer that work has
  // finished, and fails if the GPU no longer does any.
  void wait(const Device& device, std::optional<void*> stream) {
    const Driver& driver = device.driver;
    if (!may_drop_work(device)) return check(stream ? driver.synchronize(*stream) : 0);

    std::list<Witness> taken;
    std::unique_lock lock(mutex_);
    if (idle_.empty()) idle_.emplace_back();
    taken.splice(taken.end(), idle_, idle_.begin());
    lock.unlock();

    Witness& witness = taken.front();
    int code = stream || witness.stream ? 0 : driver.create_stream(&witness.stream, hipStreamNonBlocking);
    if (code == 0) {
      Error error;
      const bool requested = witness.status.request(device, stream.value_or(witness.stream), false, error);
      code = driver.synchronize(stream.value_or(witness.stream));
      if (code == 0 && !(requested && witness.status.has_arrived()))
        code = error.status == Status::out_of_memory ? hipErrorOutOfMemory : hipErrorLaunchFailure;
    }

    lock.lock();
    idle_.splice(idle_.begin(), taken);
    check(code);
  }

  // Takes the first one's memory, before the program can use it all up.
  void open(const Device& device) {
    const std::lock_guard lock(mutex_);
    Error left_to_the_first_wait;
    if (may_drop_work(device)) idle_.emplace_back().status.open(device, left_to_the_first_wait);
  }

  void close(const Device& device) {
    const std::lock_guard lock(mutex_);
    for (Witness& witness : idle_) {
      witness.status.close(device);
      if (witness.stream) device.driver.destroy_stream(witness.stream);
    }
    idle_.clear();
  }

 private:
  struct Witness {
    StatusBlock status;
    void* stream = nullptr;  // follows no other
  };

  std::mutex mutex_;
  std::list<Witness> idle_;
};

}  // namespace aotpack::programs
