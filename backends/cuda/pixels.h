// Floats to 8- and 16-bit pixels on NVIDIA, which has an instruction for it.

namespace ap {

// saturate<T>(round(value)) for uint8 and uint16. Adding 2^23 and taking the low bits won't do here: ptxas 13 turns
// a byte store from a register that holds a float into a conversion.
template <typename T>
AP_FN T round_to_pixel(float value) {
  uint32 pixel;
  if constexpr (sizeof(T) == 1) {
    asm("cvt.rni.sat.u8.f32 %0, %1;" : "=r"(pixel) : "f"(value));
  } else {
    asm("cvt.rni.sat.u16.f32 %0, %1;" : "=r"(pixel) : "f"(value));
  }
  __builtin_assume(pixel <= T(-1));
  return T(pixel);
}

}  // namespace ap
