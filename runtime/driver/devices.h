// Finds the GPU runtimes on this machine, and chooses a device.
#pragma once

#include "driver.h"

namespace aotpack {

struct Device {
  Driver driver;
  Gpu gpu;
  const Code* code;  // null for the CPU
  bool simulated;

  bool is_gpu() const { return code != nullptr; }
};

// Libraries that have been tried, and are to be passed over.
using Runtimes = Span<void* const>;

// `name` is auto, cpu, hip[:N], cuda[:N] or sim[:TARGET]. Null stands for $AOTPACK_DEVICE, or else auto.
bool choose_device(const Package& package, const List<Code>& codes, const char* name, Runtimes passed_over,
                   Device& device, Error& error);

// The GPUs of each vendor, as the runtime that `auto` would take lists them. With none, the error says what was tried.
bool list_gpus(const Package& package, const List<Code>& codes, List<GpuListing>& gpus, Error& error);

// "hip:0 AMD Radeon RX 6700 XT (gfx1031)"
Text describe_device(const Device& device);

// "gfx1030, gfx1031"
Text list_targets(const List<Code>& codes);

// An indented line for each runtime that was looked for and each GPU that it lists, each starting with a newline.
Text survey_devices(const Package& package, const List<Code>& codes);

}  // namespace aotpack
