// HIP's error codes, and the details that the stand-in adds to them.
#pragma once

namespace aotpack::sim {

enum Status : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  not_initialized = 3,
  invalid_configuration = 9,
  invalid_pitch = 12,
  invalid_device_pointer = 17,
  invalid_device_function = 98,
  no_device = 100,
  invalid_device = 101,
  invalid_image = 200,
  no_binary_for_gpu = 209,
  invalid_handle = 400,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
  launch_timeout = 702,
  already_registered = 712,
  not_registered = 713,
  launch_failure = 719,
  cooperative_launch_too_large = 720,
  not_supported = 801,
};

struct Fault {
  Status status;
  char text[1024];
};

// Sizes are printed through this, since size_t and `long` have no format that both C libraries share.
using Count = unsigned long long;

#define AOTPACK_SIM_PRINTF(pattern) __attribute__((format(printf, pattern, pattern + 1)))

// Ends the API call with that status, and keeps the text for the calling thread's next hipGetErrorString. It jumps
// over destructors, so no caller may hold an object that has one.
[[noreturn]] AOTPACK_SIM_PRINTF(2) void fail(Status status, const char* pattern, ...);

inline void fail_if(const Fault& fault) {
  if (fault.status) fail(fault.status, "%s", fault.text);
}

// Part of a message.
struct Phrase {
  char text[256];
};

AOTPACK_SIM_PRINTF(1) Phrase phrase(const char* pattern, ...);

}  // namespace aotpack::sim
