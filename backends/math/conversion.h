// Conversions of the 16-bit floats, beyond each platform's own. All round to nearest, with ties to even.

namespace ap {

AP_FN float to_float(bfloat16 x) { return bit_cast<float>(uint32(x.bits) << 16); }

AP_FN bfloat16 to_bfloat16(float x) {
#ifdef __gfx950__
  return {bit_cast<uint16>(__bf16(x))};
#elif defined(__NVPTX__) && __CUDA_ARCH__ >= 800
  uint32 pair;  // the form for a single value runs on a slower pipe
  asm("cvt.rn.bf16x2.f32 %0, %1, %1;" : "=r"(pair) : "f"(x));
  return {uint16(pair)};
#else
  const uint32 bits = bit_cast<uint32>(x);
  return {uint16(x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
#endif
}

// Cuts toward zero and sets the last bit if that lost anything, so that a second rounding sees no false tie.
AP_FN float narrow_to_odd(double x) {
  const float nearest = float(x);
  const double excess = fabs(double(nearest)) - fabs(x);
  return bit_cast<float>((bit_cast<uint32>(nearest) - (excess > 0)) | (fabs(excess) > 0));
}

AP_FN float16 to_float16(double x) { return to_float16(narrow_to_odd(x)); }

AP_FN bfloat16 to_bfloat16(double x) { return to_bfloat16(narrow_to_odd(x)); }

}  // namespace ap
