// What the device tells the host beside its results: which alarms kernels have raised, and a serial number.
//
// After a fault or a reset, HIP on Windows drops the queued work and says that each wait succeeded. So a wait ends
// with one small copy that starts at the next of a few serial numbers, and runs on through the alarms' flags. A fill
// of pinned memory wouldn't do: HIP has the CPU do that.
#pragma once

#include "../driver/devices.h"

namespace aotpack {

// Whether every wait needs the serial number. NVIDIA's driver reports its faults.
inline bool may_drop_work(const Device& device) {
  return device.is_gpu() && device.driver.dialect->vendor == Vendor::amd;
}

// The device must be current.
class StatusBlock {
 public:
  // Takes its memory, which the first use does otherwise.
  bool open(const Device& device, Error& error);
  void close(const Device& device);

  // The flag for a text that outlives the context. It is 0 for all that `stream` does next, unless it has been raised
  // since the last `disarm`. Null on failure.
  int* arm(const Device& device, void* stream, const char* text, Error& error);
  bool is_armed() const { return armed_; }

  // Queues the copy. Once the stream has been waited for, `has_arrived` says whether the device really got that far.
  bool request(const Device& device, void* stream, bool with_flags, Error& error);
  bool has_arrived();

  // The text of the first raised flag among those that arrived, or null. The cpu's need no request.
  const char* first_raised() const;

  // Flags that may have been raised are cleared by the next `arm`.
  void disarm(bool may_be_raised);

 private:
  static constexpr int serial_count = 8, flag_count = 1 << 14;

  struct Words {
    int serials[serial_count];
    int flags[flag_count];
  };
  struct OnHost {
    Words fresh;
    int arrived[serial_count + flag_count];
  };

  int64 place_of(const char* text);

  Words* on_device_ = nullptr;
  OnHost* on_host_ = nullptr;
  const int* flags_on_host_ = nullptr;
  List<const char*> texts_;  // by flag
  int64 last_place_ = 0;
  int serial_ = 0;  // the index of the last one requested
  bool has_serials_ = false;
  bool flags_are_clear_ = false;
  bool armed_ = false;
};

}  // namespace aotpack
