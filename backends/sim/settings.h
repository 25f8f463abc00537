// The AOTPACK_SIM_* environment settings, which docs/sim.md describes.
#pragma once

#include "status.h"

namespace aotpack::sim {

constexpr int max_devices = 64;

struct Device {
  char target[64];  // as in gfx90a:xnack-
  bool integrated;
  int wave_size;
};

struct Settings {
  Device devices[max_devices];
  int device_count;
  Count max_grid;
  Count watchdog_steps;
  char failing_function[64];  // empty: calls of any function count
  Count failing_call;         // from 1; 0 for none
  Status failing_status;
  bool failure_loses_device;
  Count deferral_seed;  // 0: work is done at once
  Count trace;
  int version;  // 602 for HIP 6.2
};

extern Settings settings;

Status read_settings();

}  // namespace aotpack::sim
