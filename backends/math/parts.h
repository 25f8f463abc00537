// A number's exponent and fraction, its neighbours, and IEEE's remainder. All are exact.

namespace ap {

template <typename T>
AP_FN bool is_finite(T x) {
  return fabs(x) < infinity<T>();
}

template <typename T>
AP_FN bool sign_bit(T x) {
  return bit_cast<typename FloatFormat<T>::Bits>(x) < 0;
}

// floor(log2|x|), for finite x other than zero.
template <typename T>
AP_FN int32 exponent_of(T x) {
  using Format = FloatFormat<T>;
  const int32 boost = fabs(x) < power_of_two<T>(1 - Format::bias) ? 64 : 0;
  const auto bits = bit_cast<typename Format::Bits>(fabs(x) * power_of_two<T>(boost));
  return int32(bits >> Format::fraction_bits) - Format::bias - boost;
}

// x 2^n. A step down stops short of the subnormal numbers, so that only the last one rounds.
template <typename T>
AP_FN T ldexp(T x, int32 n) {
  constexpr int32 most = FloatFormat<T>::bias, least = 1 - most, down = least + FloatFormat<T>::fraction_bits + 1;
  for (int32 turn = 0; turn < 2; ++turn) {
    const int32 step = n > most ? most : n < least ? down : 0;
    x *= power_of_two<T>(step);
    n -= step;
  }
  return x * power_of_two<T>(n > most ? most : n < least ? least : n);
}

template <typename T>
AP_FN T frexp(T x, int32* exponent) {
  *exponent = x != 0 && is_finite(x) ? exponent_of(x) + 1 : 0;
  return ldexp(x, -*exponent);
}

template <typename T>
AP_FN T logb(T x) {
  return x == 0 ? -infinity<T>() : is_finite(x) ? T(exponent_of(x)) : fabs(x);
}

template <typename T>
AP_FN T modf(T x, T* whole) {
  *whole = trunc(x);
  return copysign(*whole == x ? T(0) : x - *whole, x);
}

template <typename T>
AP_FN T round_half_away(T x) {
  return copysign(trunc(fabs(x)) + T(fabs(x - trunc(x)) >= T(0.5)), x);
}

template <typename T>
AP_FN T nextafter(T x, T toward) {
  using Bits = typename FloatFormat<T>::Bits;
  if (!(x < toward || x > toward)) return x == toward ? toward : x + toward;
  if (x == 0) return copysign(bit_cast<T>(Bits(1)), toward);
  return bit_cast<T>(Bits(bit_cast<Bits>(x) + ((x < toward) == (x > 0) ? 1 : -1)));
}

template <typename T>
AP_FN T fdim(T a, T b) {
  return a <= b ? 0 : a - b;
}

// a - n b, where n is the whole number nearest a / b. `quotient` gets its sign and last three bits.
template <typename T>
AP_FN T remquo(T a, T b, int32* quotient) {
  const T divisor = fabs(b);
  T rest = b == 0 ? quiet_nan<T>() : truncated_mod(fabs(a), 8 * divisor);
  int32 n = 0;
  for (int32 bit = 4; bit; bit /= 2)
    if (rest >= T(bit) * divisor) rest -= T(bit) * divisor, n += bit;
  if (rest > divisor - rest || (rest == divisor - rest && n & 1)) rest -= divisor, ++n;
  *quotient = sign_bit(a) != sign_bit(b) ? -(n & 7) : n & 7;
  return sign_bit(a) ? -rest : rest;
}

template <typename T>
AP_FN T remainder(T a, T b) {
  int32 quotient;
  return remquo(a, b, &quotient);
}

}  // namespace ap
