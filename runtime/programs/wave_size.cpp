// What host code has in the place of warpSize, in a program that is built for waves of both sizes.
#include "cards.h"

extern "C" bool aotpack_has_wide_waves() noexcept {
  static thread_local bool wide = false;
  try {
    wide = aotpack::programs::chosen_card().properties.warpSize == 64;
  } catch (hipError_t) {  // with no GPU, or as the process ends, the last answer stands
  }
  return wide;
}
