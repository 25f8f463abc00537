// The runtime has no C++ library, and so no global operator new.
#pragma once

#include <stdlib.h>

namespace aotpack {

// A base for what is made with `new`, which gives null when memory runs out.
struct OnHeap {
  static void* operator new(size_t size) noexcept { return malloc(size); }
  static void operator delete(void* memory) { free(memory); }
};

}  // namespace aotpack
