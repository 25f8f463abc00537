#include "numbers.h"

#include <stdlib.h>

namespace aotpack {
namespace {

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

bool is_value(const char* text) { return is_decimal(text) || is_special(text) || is_truth(text); }

bool parse_value(const char* text, DType dtype, uint64& bits) {
  if (dtype == DType::bool_ && is_truth(text)) text = spells(text, "true") ? "1" : "0";
  return is_float(dtype) ? parse_float(text, dtype, bits) : parse_integer(text, dtype, bits);
}

}  // namespace aotpack
