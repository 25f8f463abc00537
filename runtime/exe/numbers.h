// Elements of tensors, and the text that the command line has for them.
#pragma once

#include "../base/scalars.h"
#include "../calls/view.h"

namespace aotpack {

// An element of a dense host view. Signed integers come sign-extended.
static inline uint64 load(const View& view, int64 index) {
  const bool is_signed = code_of(view.dtype) == signed_code;
  const auto read = [&](auto bits, auto as_signed) -> uint64 {
    memcpy(&bits, view.data + index * sizeof bits, sizeof bits);
    return is_signed ? static_cast<uint64>(static_cast<decltype(as_signed)>(bits)) : bits;
  };
  using uint8 = unsigned char;
  using int8 = signed char;
  using uint16 = unsigned short;
  const int size = size_of(view.dtype);
  return size == 1   ? read(uint8(), int8())
         : size == 2 ? read(uint16(), short())
         : size == 4 ? read(unsigned(), int())
                     : read(uint64(), int64());
}

static inline void store(const View& view, int64 index, uint64 bits) {
  const int size = size_of(view.dtype);
  char* const element = view.data + index * size;
  if (size == 1) memcpy(element, &bits, 1);
  if (size == 2) memcpy(element, &bits, 2);
  if (size == 4) memcpy(element, &bits, 4);
  if (size == 8) memcpy(element, &bits, 8);
}

// Whether the text is a decimal number, inf, nan, true or false.
bool is_value(const char* text);

// False where the text is not a value of that type.
bool parse_value(const char* text, DType dtype, uint64& bits);

}  // namespace aotpack
