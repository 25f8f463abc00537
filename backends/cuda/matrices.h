// NVIDIA's matrix instructions. common/matrices.h says what the members mean.

namespace ap {

#ifdef __NVPTX__
// Half of a fragment's columns: `n` is 0 or 2.
#define AP_MMA(shape_and_types, kind)                                                                        \
  asm("mma.sync.aligned." shape_and_types " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : kind(totals[n]), kind(totals[n + 1]), kind(totals[n + 4]), kind(totals[n + 5])                       \
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[n]), "r"(right[n + 1]))
// mma, fed by ldmatrix. A fragment is four squares of 8 lines by 16 bytes, with a word of each in every lane.
template <typename T, typename Sum>
struct WaveMatrix {
  using Element = T;
  using Total = Sum;
  using Totals = Pack<Sum, 8>;
  using Fragment = Pack<uint32, 4>;
  static constexpr int32 rows = 16, columns = 16, depth = 32 / sizeof(T), lane_rows = 2, lane_columns = 4;
  static constexpr bool loads_whole = true, copies_directly = __CUDA_ARCH__ >= 800;

  static AP_FN int32 row(int32 lane, int32 index) { return lane / 4 + index * 8; }
  static AP_FN int32 column(int32 lane, int32 index) { return lane % 4 * 2 + index / 2 * 8 + index % 2; }
  static AP_FN int32 run_column(int32 lane, int32 index) { return lane % 2 * 8 + lane / 2 % 2 * 4 + index; }

  // Neighbours swap a pair of columns, to be where `run_column` says.
  static AP_FN void gather_runs(Totals& totals) {
    const bool odd = thread_id() % 2;
#pragma unroll
    for (int32 i = 0; i < 4; ++i) {
      Sum &low = totals[i / 2 * 4 + i % 2], &high = totals[i / 2 * 4 + i % 2 + 2];
      const Sum other = shuffle_xor(odd ? low : high, 1);
      low = odd ? other : low;
      high = odd ? high : other;
    }
  }

  static AP_FN uint32 shared_address(const T* element) {
    return uint32(uint64((__attribute__((address_space(3))) const T*)element));
  }

  // It passes by the first cache, so many threads on one address would queue: what isn't wanted becomes zeros.
  static AP_FN void start_copy(T* to, const T* from, bool wanted) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from), "r"(16 * wanted)
                 : "memory");
  }

  static AP_FN void prefetch(const T* from) { asm volatile("prefetch.global.L2 [%0];" ::"l"(from)); }

  static AP_FN void group_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

  // All but the last `Spared` groups.
  template <int32 Spared>
  static AP_FN void await_copies() {
    if constexpr (Spared == 0) group_copies();
    asm volatile("cp.async.wait_group %0;" ::"n"(Spared) : "memory");
  }

  // Each lane points at one row of one square, which starts at this line and depth.
  static AP_FN int32 square_line(int32 lane, bool left) { return (left ? lane / 8 % 2 : lane / 16) * 8; }
  static AP_FN int32 square_depth(int32 lane, bool left) { return square_line(lane, !left) * 2 / sizeof(T); }

  template <bool AlongDepth>
  static AP_FN Fragment load(const T* row) {
    const uint32 address = shared_address(row);
    Fragment words;
    if constexpr (AlongDepth) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                   : "r"(address)
                   : "memory");
    } else {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                   : "r"(address)
                   : "memory");
    }
    return words;
  }
};
#endif

#ifdef __NVPTX__
template <>
struct HalfMatrix<float16> : WaveMatrix<float16, float> {
  static AP_FN void multiply(Fragment left, Fragment right, Totals& totals) {
#pragma unroll
    for (int32 n = 0; n < 4; n += 2) {
#if __CUDA_ARCH__ >= 800
      AP_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
#else
#pragma unroll
      for (int32 k = 0; k < 2; ++k) {
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+f"(totals[n]), "+f"(totals[n + 1]), "+f"(totals[n + 4]), "+f"(totals[n + 5])
            : "r"(left[2 * k]), "r"(left[2 * k + 1]), "r"(right[n + k]));
      }
#endif
    }
  }
};
#if __CUDA_ARCH__ >= 800
template <>
struct HalfMatrix<bfloat16> : WaveMatrix<bfloat16, float> {
  static AP_FN void multiply(Fragment left, Fragment right, Totals& totals) {
#pragma unroll
    for (int32 n = 0; n < 4; n += 2) AP_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
  }
};
#endif
#endif

#ifdef __NVPTX__
#define AP_BYTE_MATRIX
#if __CUDA_ARCH__ >= 800
#define AP_BYTE_MMA(types) AP_MMA("m16n8k32.row.col.s32." types ".s32", "+r")
#else
#define AP_BYTE_MMA(types)                                                                        \
  _Pragma("unroll") for (int32 square = 0; square < 4; ++square) asm(                             \
      "mma.sync.aligned.m8n8k16.row.col.s32." types ".s32 {%0, %1}, {%2}, {%3}, {%0, %1};" :      \
      "+r"(totals[n + square % 2 * 4]), "+r"(totals[n + square % 2 * 4 + 1]) : "r"(left[square]), \
      "r"(right[n + square / 2]))
#endif
template <typename Left, typename Right>
struct ByteMatrix : WaveMatrix<Left, int32> {
  static AP_FN void multiply(Pack<uint32, 4> left, Pack<uint32, 4> right, Pack<int32, 8>& totals) {
#pragma unroll
    for (int32 n = 0; n < 4; n += 2) {
      if constexpr (Left(-1) < 0 && Right(-1) < 0) AP_BYTE_MMA("s8.s8");
      if constexpr (Left(-1) < 0 && Right(-1) > 0) AP_BYTE_MMA("s8.u8");
      if constexpr (Left(-1) > 0 && Right(-1) < 0) AP_BYTE_MMA("u8.s8");
      if constexpr (Left(-1) > 0 && Right(-1) > 0) AP_BYTE_MMA("u8.u8");
    }
  }
};
#endif

}  // namespace ap
