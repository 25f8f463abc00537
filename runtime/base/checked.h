// Integer arithmetic that reports overflow by returning false. MSVC has no built-ins for it.
#pragma once

#include "../package.h"

namespace aotpack {

constexpr int64 int64_max = 0x7fffffffffffffff;
constexpr int64 int64_min = -int64_max - 1;

inline uint64 magnitude(int64 value) { return value < 0 ? 0 - static_cast<uint64>(value) : value; }

inline bool checked_add(int64 a, int64 b, int64& sum) {
  if (b > 0 ? a > int64_max - b : a < int64_min - b) return false;
  sum = a + b;
  return true;
}

inline bool checked_sub(int64 a, int64 b, int64& difference) {
  if (b > 0 ? a < int64_min + b : a > int64_max + b) return false;
  difference = a - b;
  return true;
}

inline bool checked_mul(int64 a, int64 b, int64& product) {
  const bool both_small = (magnitude(a) | magnitude(b)) >> 31 == 0;
  const uint64 limit = magnitude((a < 0) != (b < 0) ? int64_min : int64_max);
  if (!both_small && b != 0 && magnitude(a) > limit / magnitude(b)) return false;
  product = a * b;
  return true;
}

}  // namespace aotpack
