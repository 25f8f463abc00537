// HIP's error codes, and the details that the stand-in adds to them.
#pragma once

namespace aotpack::sim {

enum Status : int {
#define AOTPACK_ERROR(number, hip, cuda, text) hip = number,
#include "../../backends/include/aotpack/host/errors.inc"
#undef AOTPACK_ERROR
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
