// Reduces an angle to within pi/4 of a multiple of pi/2, however large it is.

namespace ap {

// quadrant pi/2 + rest. Only the quadrant's last two bits count.
template <typename T>
struct Angle {
  uint32 quadrant;
  Wide<T> rest;
};

// Cody and Waite's method: subtracts n pi/2 in three pieces. `third` is what wide_half_pi leaves out.
template <typename T>
AP_FN Angle<T> reduce_small_angle(T x, T third) {
  const T shift = power_of_two<T>(FloatFormat<T>::fraction_bits) * T(1.5);  // adding it rounds to a whole number
  const T shifted = fma(x, T(0.6366197723675814), shift), minus_n = shift - shifted;
  const Wide<T> head = {fma(minus_n, wide_half_pi<T>().hi, x), 0};
  const Wide<T> rest = wide_sum(head, wide_product<T>(minus_n, {wide_half_pi<T>().lo, third}));
  return {uint32(bit_cast<typename FloatFormat<T>::Bits>(shifted)), wide_sum(rest.hi, rest.lo)};
}

// A fraction of a quarter turn, given as three runs of bits, in radians.
template <typename T>
AP_FN Wide<T> to_radians(T first, T second, T third) {
  const Wide<T> head = wide_sum(first, second);
  const Wide<T> angle = wide_product(wide_sum(head.hi, head.lo + third), wide_half_pi<T>());
  return wide_sum(angle.hi, angle.lo);
}

// The bits of 2/pi from `start` on. The table's first word is the whole part.
template <typename Word>
AP_FN Word bits_from(const Word* table, uint32 start) {
  const uint32 width = 8 * sizeof(Word), index = start / width, skip = start % width;
  return table[index] << skip | table[index + 1] >> 1 >> (width - 1 - skip);
}

AP_TABLE uint32 two_over_pif[] = {0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1,
                                  0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab};

// For x >= 0. Large ones take Payne and Hanek's method: x 2/pi modulo 4 needs only a window of the bits of 2/pi.
AP_FN Angle<float> reduce_anglef(float x) {
  if (!(x > 0x1p17f && x < infinity<float>())) return reduce_small_angle(x, -1.7151245e-15f);
  const uint32 bits = bit_cast<uint32>(x), start = (bits >> 23) - 120;
  const uint64 mantissa = (bits & 0x7fffff) | 0x800000;
  const uint64 turns = (mantissa * bits_from(two_over_pif, start) << 32) +
                       mantissa * bits_from(two_over_pif, start + 32) +
                       (mantissa * bits_from(two_over_pif, start + 64) >> 32);  // in units of 2^-64
  return {uint32(((turns >> 61) + 1) >> 1),
          to_radians(float(int32(int64(turns << 2) >> 40)) * 0x1p-24f, float(uint32(turns >> 14) & 0xffffff) * 0x1p-48f,
                     float(uint32(turns) & 0x3fff) * 0x1p-62f)};
}

AP_TABLE uint64 two_over_pi[] = {0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
                                 0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
                                 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
                                 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
                                 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};

// The upper half of the 128-bit product.
AP_FN uint64 upper_product(uint64 a, uint64 b) {
  const uint64 a_lo = uint32(a), a_hi = a >> 32, b_lo = uint32(b), b_hi = b >> 32;
  const uint64 middle = a_hi * b_lo + (a_lo * b_lo >> 32);
  return a_hi * b_hi + (middle >> 32) + ((a_lo * b_hi + uint32(middle)) >> 32);
}

// For x >= 0. Large ones take Payne and Hanek's method: x 2/pi modulo 4 needs only a window of the bits of 2/pi.
AP_FN Angle<double> reduce_angle(double x) {
  if (!(x > 0x1p30 && x < infinity<double>())) return reduce_small_angle(x, -1.4973849048591698e-33);
  const uint64 bits = bit_cast<uint64>(x), mantissa = (bits << 12 >> 12) | 1ull << 52;
  const uint32 start = uint32(bits >> 52) - 1013;
  const uint64 middle = bits_from(two_over_pi, start + 64);
  const uint64 low = mantissa * middle + upper_product(mantissa, bits_from(two_over_pi, start + 128));
  const uint64 turns =  // in units of 2^-64, and `low` holds the next 64 bits
      mantissa * bits_from(two_over_pi, start) + upper_product(mantissa, middle) + (low < mantissa * middle);
  return {uint32(((turns >> 61) + 1) >> 1), to_radians(double(int64(turns << 2) >> 12) * 0x1p-52,
                                                       double(int64((turns & 0x3ff) << 42 | low >> 22)) * 0x1p-104,
                                                       double(uint32(low) & 0x3fffff) * 0x1p-126)};
}

}  // namespace ap
