#include "numbers.h"

#include <stdio.h>
#include <stdlib.h>

namespace aotpack {
namespace {

constexpr uint64 infinity_bits = 0x7ffull << 52;
constexpr uint64 nan_bits = infinity_bits | 1ull << 51;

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

const char* skip_sign(const char* text) { return text + (*text == '-' || *text == '+'); }

bool skip_digits(const char*& text) {
  const size_t count = strspn(text, "0123456789");
  text += count;
  return count > 0;
}

bool is_decimal(const char* text) {
  text = skip_sign(text);
  bool has_digits = skip_digits(text);
  if (*text == '.') has_digits |= skip_digits(++text);
  if (has_digits && (*text == 'e' || *text == 'E')) has_digits = skip_digits(text = skip_sign(text + 1));
  return has_digits && !*text;
}

// Python and PowerShell print True, NaN and Infinity.
bool is_infinity(const char* text) { return spells(skip_sign(text), "inf") || spells(skip_sign(text), "infinity"); }

bool is_special(const char* text) { return is_infinity(text) || spells(skip_sign(text), "nan"); }

bool is_truth(const char* text) { return spells(text, "true") || spells(text, "false"); }

bool parse_float(const char* text, DType dtype, uint64& bits) {
  if (is_special(text)) {
    const double value = bit_cast<double>(is_infinity(text) ? infinity_bits : nan_bits);
    bits = from_double(dtype, *text == '-' ? -value : value);
    return true;
  }
  bits = from_double(dtype, atof(text));
  return is_decimal(text) && is_finite(to_double(dtype, bits));
}

bool parse_integer(const char* text, DType dtype, uint64& bits) {
  const bool negative = *text == '-';
  const uint64 all = dtype == DType::bool_ ? 1 : ~0ull >> (64 - 8 * size_of(dtype));
  const uint64 limit = code_of(dtype) == signed_code ? all / 2 + negative : negative ? 0 : all;
  text = skip_sign(text);
  if (!read_digits(text, limit, bits) || *text) return false;
  if (negative) bits = 0 - bits;
  return true;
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

bool is_value(const char* text) { return is_decimal(text) || is_special(text) || is_truth(text); }

bool parse_value(const char* text, DType dtype, uint64& bits) {
  if (dtype == DType::bool_ && is_truth(text)) text = spells(text, "true") ? "1" : "0";
  return is_float(dtype) ? parse_float(text, dtype, bits) : parse_integer(text, dtype, bits);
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
