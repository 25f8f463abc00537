// Single numbers of any type, held as their bits, and their text.
#pragma once

#include "dtype.h"
#include "text.h"

namespace aotpack {

constexpr uint64 infinity_bits = 0x7ffull << 52;
constexpr uint64 nan_bits = infinity_bits | 1ull << 51;

// From memory of any alignment.
template <typename T>
T read_at(const void* base, uint64 offset) {
  T value;
  memcpy(&value, static_cast<const char*>(base) + offset, sizeof value);
  return value;
}

template <typename To, typename From>
To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  return read_at<To>(&from, 0);
}

double to_double(DType dtype, uint64 bits);

// The nearest value of a float type, with ties to even.
uint64 from_double(DType dtype, double value);

inline bool is_finite(double value) { return value - value == 0; }
inline double absolute(double value) { return value < 0 ? -value : value; }

// `conversion` is one of printf's with a * for its precision, such as "%.*g".
Text format_real(const char* conversion, int precision, double value);

// With enough digits to tell it from its neighbours.
Text format_value(DType dtype, uint64 bits);

}  // namespace aotpack
