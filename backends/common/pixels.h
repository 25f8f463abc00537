// Floats to 8- and 16-bit pixels, without the slow conversion unit.

namespace ap {

// saturate<T>(round(value)) for uint8 and uint16. Beside 2^23 floats are whole, so the sum rounds, in its low bits.
template <typename T>
AP_FN T round_to_pixel(float value) {
  return T(bit_cast<uint32>(fmin(fmax(value, 0.0f), float(T(-1))) + 0x1p23f));
}

}  // namespace ap
