// HIP on Windows says that a wait succeeded after it has dropped the work. See status_block.h.
#pragma once

#include <hip/hip_runtime_api.h>

#include <list>
#include <mutex>
#include <optional>

#include "../calls/status_block.h"

namespace aotpack::programs {

// A card's status blocks, one for each thread that is waiting. The card must be current.
class Witnesses {
 public:
  // Waits for the stream, and fails unless the GPU got to its end.
  void wait_for(const Device& device, hipStream_t stream) { wait(device, stream); }

  // Follows any other answer that work has finished, and fails if the GPU no longer does any.
  void confirm(const Device& device) { wait(device, std::nullopt); }

  // Takes the first one's memory, before the program can use it all up.
  void open(const Device& device);
  void close(const Device& device);

 private:
  struct Witness {
    StatusBlock status;
    void* stream = nullptr;  // follows no other
  };

  void wait(const Device& device, std::optional<void*> stream);

  std::mutex mutex_;
  std::list<Witness> idle_;
};

}  // namespace aotpack::programs
