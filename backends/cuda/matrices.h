// NVIDIA's matrix instructions for float16. common/matrices.h says what the members mean.

namespace ap {

#ifdef __NVPTX__
#define AP_HALF_MATRIX
// mma, fed by ldmatrix. A fragment is four 8 x 8 squares, with a word of each in every lane.
struct HalfMatrix {
  using Element = float16;
  using Total = float;
  using Totals = Pack<float, 8>;
  using Fragment = Pack<uint32, 4>;
  static constexpr int32 rows = 16, columns = 16, depth = 16, lane_rows = 2, lane_columns = 4;
  static constexpr bool loads_whole = true, copies_directly = __CUDA_ARCH__ >= 800;

  static AP_FN int32 row(int32 lane, int32 index) { return lane / 4 + index * 8; }
  static AP_FN int32 column(int32 lane, int32 index) { return lane % 2 * 8 + lane / 2 % 2 * 4 + index; }

  // mma leaves a lane two pairs of columns, 8 apart. Neighbours swap a pair, to be where `column` says.
  static AP_FN void gather_runs(Totals& totals) {
    const bool odd = thread_id() % 2;
#pragma unroll
    for (int32 i = 0; i < 4; ++i) {
      float &low = totals[i / 2 * 4 + i % 2], &high = totals[i / 2 * 4 + i % 2 + 2];
      const float other = shuffle_xor(odd ? low : high, 1);
      low = odd ? other : low;
      high = odd ? high : other;
    }
  }

  static AP_FN uint32 shared_address(const float16* element) {
    return uint32(uint64((__attribute__((address_space(3))) const float16*)element));
  }

  // It passes by the first cache, so many threads on one address would queue: what isn't wanted becomes zeros.
  static AP_FN void start_copy(float16* to, const float16* from, bool wanted) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from), "r"(16 * wanted)
                 : "memory");
  }

  static AP_FN void prefetch(const float16* from) { asm volatile("prefetch.global.L2 [%0];" ::"l"(from)); }

  static AP_FN void await_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

  // Each lane points at one row of one square, which starts at this line and depth.
  static AP_FN int32 square_line(int32 lane, bool left) { return (left ? lane / 8 % 2 : lane / 16) * 8; }
  static AP_FN int32 square_depth(int32 lane, bool left) { return square_line(lane, !left); }

  template <bool AlongDepth>
  static AP_FN Fragment load(const float16* row) {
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

  static AP_FN void multiply(Fragment left, Fragment right, Totals& totals) {
#pragma unroll
    for (int32 n = 0; n < 4; n += 2) {
#if __CUDA_ARCH__ >= 800
      asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
          "{%0, %1, %2, %3};"
          : "+f"(totals[n]), "+f"(totals[n + 1]), "+f"(totals[n + 4]), "+f"(totals[n + 5])
          : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[n]), "r"(right[n + 1]));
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
#endif

}  // namespace ap
