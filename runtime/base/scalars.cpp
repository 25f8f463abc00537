#include "scalars.h"

#include <stdio.h>
#include <stdlib.h>

namespace aotpack {
namespace {

// float16 or bfloat16.
struct NarrowFormat {
  int fraction_bits;
  int bias;

  explicit NarrowFormat(DType dtype)
      : fraction_bits(dtype == DType::float16 ? 10 : 7), bias(dtype == DType::float16 ? 15 : 127) {}
  uint64 infinity() const { return static_cast<uint64>(2 * bias + 1) << fraction_bits; }
};

double power_of_two(int exponent) { return bit_cast<double>(static_cast<uint64>(exponent + 1023) << 52); }

double widen(NarrowFormat narrow, uint64 bits) {
  const uint64 rest = bits & 0x7fff;
  const int exponent = rest >> narrow.fraction_bits ? static_cast<int>(rest >> narrow.fraction_bits) : 1;
  const uint64 units = rest - (static_cast<uint64>(exponent - 1) << narrow.fraction_bits);
  const double value = rest >= narrow.infinity()
                           ? bit_cast<double>(rest > narrow.infinity() ? nan_bits : infinity_bits)
                           : static_cast<int>(units) * power_of_two(exponent - narrow.bias - narrow.fraction_bits);
  return bits & 0x8000 ? -value : value;
}

uint64 round_to(NarrowFormat narrow, double value) {
  const uint64 sign = bit_cast<uint64>(value) >> 63 << 15;
  if (value != value) return narrow.infinity() | 1ull << (narrow.fraction_bits - 1);
  int exponent = static_cast<int>(bit_cast<uint64>(value) >> 52 & 0x7ff) - 1023;
  if (exponent > narrow.bias) return sign | narrow.infinity();
  if (exponent < 1 - narrow.bias) exponent = 1 - narrow.bias;
  // Adding 2^52 rounds to a whole number of units, and leaves it in the low bits. A carry goes into the exponent.
  const uint64 units = bit_cast<uint64>(absolute(value) * power_of_two(narrow.fraction_bits - exponent) + 0x1p52);
  return sign | ((static_cast<uint64>(exponent + narrow.bias - 1) << narrow.fraction_bits) + (units & 0xffff));
}

}  // namespace

double to_double(DType dtype, uint64 bits) {
  if (dtype == DType::float32) return bit_cast<float>(static_cast<unsigned>(bits));
  if (dtype == DType::float64) return bit_cast<double>(bits);
  if (is_float(dtype)) return widen(NarrowFormat(dtype), bits);
  return dtype == DType::uint64 ? static_cast<double>(bits) : static_cast<double>(static_cast<int64>(bits));
}

uint64 from_double(DType dtype, double value) {
  if (dtype == DType::float32) return bit_cast<unsigned>(static_cast<float>(value));
  return dtype == DType::float64 ? bit_cast<uint64>(value) : round_to(NarrowFormat(dtype), value);
}

Text format_real(const char* conversion, int precision, double value) {
  // msvcrt would print 1.#INF and 1e+008.
  if (!is_finite(value)) return format("{}", value != value ? "nan" : value < 0 ? "-inf" : "inf");
  char text[400] = {};
#ifdef _WIN32
  _snprintf(text, sizeof text - 1, conversion, precision, value);
#else
  snprintf(text, sizeof text, conversion, precision, value);
#endif
  if (char* const exponent = strchr(text, 'e'); exponent && exponent[2] == '0' && exponent[4])
    memmove(exponent + 2, exponent + 3, 3);
  return format("{}", text);
}

Text format_value(DType dtype, uint64 bits) {
  if (dtype == DType::bool_ && bits <= 1) return format(bits ? "true" : "false");
  if (!is_float(dtype)) return format("{}", dtype == DType::uint64 ? Piece(bits) : Piece(static_cast<int64>(bits)));
  const double value = to_double(dtype, bits);
  for (int digits = 6;; ++digits) {
    Text text = format_real("%.*g", digits, value);
    if (digits == 17 || !is_finite(value) || from_double(dtype, atof(text.c_str())) == bits) return text;
  }
}

}  // namespace aotpack
