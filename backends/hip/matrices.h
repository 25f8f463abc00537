// AMD's matrix and dot instructions for float16. common/matrices.h says what the members mean.

namespace ap {

#if defined(__GFX11__) || defined(__GFX12__)
#define AP_HALF_MATRIX
// WMMA. On gfx11 both halves of the wave hold the whole of each fragment; on gfx12 each holds half of its depth.
struct HalfMatrix {
#ifdef __GFX11__
  static constexpr int32 run = 16;
#else
  static constexpr int32 run = 8;
#endif
  using Element = float16;
  using Total = float;
  typedef float Totals __attribute__((vector_size(32)));
  typedef _Float16 Halves __attribute__((vector_size(2 * run)));
  using Fragment = Words<2 * run>::type;
  static constexpr int32 rows = 16, columns = 16, depth = 16, lane_rows = 8, lane_columns = 1;
  static constexpr bool loads_whole = false, copies_directly = false;
  static_assert(wave_size == 32, "WMMA has another layout in waves of 64");

  static AP_FN int32 left_line(int32 lane) { return lane % 16; }
  static AP_FN int32 right_line(int32 lane) { return lane % 16; }
  static AP_FN int32 first_depth(int32 lane) { return lane / 16 * (depth - run); }
  static AP_FN int32 row(int32 lane, int32 index) { return run == 16 ? 2 * index + lane / 16 : lane / 16 * 8 + index; }
  static AP_FN int32 column(int32 lane, int32) { return lane % 16; }
  // gfx11's fragments are so large that the compiler spills if it loads them early.
  static AP_FN void keep_order() { __builtin_amdgcn_sched_barrier(0); }
  static AP_FN void multiply(Fragment left, Fragment right, Totals& totals) {
#ifdef __GFX11__
    totals = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(bit_cast<Halves>(left), bit_cast<Halves>(right), totals);
#else
    totals = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(bit_cast<Halves>(left), bit_cast<Halves>(right), totals);
#endif
  }
};
#endif

#if defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
#define AP_HALF_MATRIX
// MFMA. Each quarter of the wave holds a quarter of a fragment's depth.
struct HalfMatrix {
  using Element = float16;
  using Total = float;
  typedef float Totals __attribute__((vector_size(16)));
  typedef _Float16 Halves __attribute__((vector_size(8)));
  using Fragment = Words<8>::type;
  static constexpr int32 rows = 16, columns = 16, depth = 16, run = 4, lane_rows = 4, lane_columns = 1;
  static constexpr bool loads_whole = false, copies_directly = false;

  static AP_FN int32 left_line(int32 lane) { return lane % 16; }
  static AP_FN int32 right_line(int32 lane) { return lane % 16; }
  static AP_FN int32 first_depth(int32 lane) { return lane / 16 * 4; }
  static AP_FN int32 row(int32 lane, int32 index) { return lane / 16 * 4 + index; }
  static AP_FN int32 column(int32 lane, int32) { return lane % 16; }
  static AP_FN void multiply(Fragment left, Fragment right, Totals& totals) {
    totals = __builtin_amdgcn_mfma_f32_16x16x16f16(bit_cast<Halves>(left), bit_cast<Halves>(right), totals, 0, 0, 0);
  }
};
#endif

#if defined(__gfx906__) || (defined(__GFX10__) && !defined(__gfx1010__) && !defined(__gfx1013__))
#define AP_HALF_MATRIX
// Two products an instruction.
struct HalfMatrix : LaneMatrix<float16, float, 4> {
  typedef _Float16 Halves __attribute__((vector_size(4)));
  static AP_FN void multiply(Fragment left, Fragment right, Totals& totals) {
#pragma unroll
    for (int32 word = 0; word < 2; ++word)
      totals[0] = __builtin_amdgcn_fdot2(bit_cast<Halves>(left[word]), bit_cast<Halves>(right[word]), totals[0], false);
  }
};
#endif

}  // namespace ap
