// Saved by aotpack 0.1.0. `aotpack compile` builds this text as it stands, so edits count; so does `hipcc --genco`.
// `aotpack save` replaces it only while the rest has the digest 259165423cf8ca92.

/* aotpack manifest
{
  "format": 1,
  "functions": [
    {
      "name": "spread",
      "sizes": [{"name": "R", "typical": 64, "check": 64}, {"name": "C", "typical": 1000, "check": 1000}],
      "inputs": [{"name": "a", "shape": ["R", "C"]}],
      "params": [{"name": "gain", "dtype": "float32", "default": 2.0}],
      "outputs": [{"name": "out", "shape": ["R"]}],
      "variants": [
        {
          "namespace": "fn_spread",
          "types": {},
          "inputs": ["float32"],
          "outputs": ["float32"],
          "precisions": ["float32"]
        }
      ]
    }
  ]
}
*/

#ifdef AOTPACK_HOST
#include "runtime/call.h"
#endif

#ifdef __clang__
#pragma clang fp contract(off)  // an inlined value must round alike wherever it's used
#endif
#if defined(__clang__) || defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wtautological-compare"  // a spec may test what is always so
#pragma GCC diagnostic ignored "-Wsign-compare"
#endif

using int32 = int;
using int64 = long long;
using uint32 = unsigned;
using uint64 = unsigned long long;

#if defined(AOTPACK_HOST) || defined(AOTPACK_SIM)
#define AP_FN inline
#define AP_TABLE static const

namespace ap {
template <typename To, typename From>
AP_FN To bit_cast(From value) {
  return __builtin_bit_cast(To, value);
}

AP_FN float fabs(float x) { return bit_cast<float>(bit_cast<uint32>(x) & 0x7fffffff); }

AP_FN double fabs(double x) { return bit_cast<double>(bit_cast<uint64>(x) << 1 >> 1); }

// What rounding a + b loses.
AP_FN double sum_error(double a, double b) {
  const double sum = a + b, b_part = sum - a;
  return (a - (sum - b_part)) + (b - b_part);
}

// a + b, with its last bit set if it's inexact, so that a second rounding can't mistake it for a tie.
AP_FN double sum_to_odd(double a, double b) {
  const double sum = a + b, error = sum_error(a, b);
  return fabs(error) > 0 ? bit_cast<double>((bit_cast<uint64>(sum) - ((error < 0) != (sum < 0))) | 1) : sum;
}

AP_FN float fma(float a, float b, float c) {
  const double product = double(a) * b, sum = product + c;
  return float(bit_cast<uint64>(sum) & 0xfffffff ? sum : sum_to_odd(product, c));  // a tie ends in zeros
}

// Boldo and Melquiond's emulation. Where Dekker's exact product would overflow or underflow, it rounds twice.
AP_FN double fma(double a, double b, double c) {
  const double product = a * b, a_big = a * 0x8000001, b_big = b * 0x8000001;
  const double a_hi = a_big - (a_big - a), a_lo = a - a_hi, b_hi = b_big - (b_big - b), b_lo = b - b_hi;
  const double product_error = a_hi * b_hi - product + a_hi * b_lo + a_lo * b_hi + a_lo * b_lo;
  const double fused = product + c + sum_to_odd(sum_error(product, c), product_error);
  return fabs(product) > 0x1p-960 && fused - fused == 0 ? fused : product + c;
}
}  // namespace ap

#elif defined(__NVPTX__)
#ifndef __global__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#endif
#define AP_BLOCK(...) __attribute__((launch_bounds(__VA_ARGS__)))  // threads, and maybe blocks per unit
#define AP_FN __device__ inline __attribute__((always_inline))
#define AP_TABLE static __device__ const

namespace ap {
constexpr int32 wave_size = 32;

AP_FN int32 thread_id() { return __nvvm_read_ptx_sreg_tid_x(); }

AP_FN int32 block_id() { return __nvvm_read_ptx_sreg_ctaid_x(); }

AP_FN void barrier() { __syncthreads(); }

AP_FN uint32 exchange_word(uint32 word, int32 mask) { return __nvvm_shfl_sync_bfly_i32(~0u, word, mask, 31); }

template <typename To, typename From>
AP_FN To bit_cast(From value) {
  return __builtin_bit_cast(To, value);
}

AP_FN float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }

AP_FN double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
}  // namespace ap

#else  // AMD
#ifndef __global__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#endif
#define AP_BLOCK(threads, ...) __attribute__((amdgpu_flat_work_group_size(threads, threads)))
#define AP_FN __device__ inline __attribute__((always_inline))
#define AP_TABLE static __device__ const

namespace ap {
#if defined(__GFX8__) || defined(__GFX9__) || __AMDGCN_WAVEFRONT_SIZE == 64
constexpr int32 wave_size = 64;
#else
constexpr int32 wave_size = 32;
#endif

AP_FN int32 thread_id() { return __builtin_amdgcn_workitem_id_x(); }

AP_FN int32 block_id() { return __builtin_amdgcn_workgroup_id_x(); }

// Orders shared memory only. A fence on all memory would wait for prefetches, and empty RDNA's first cache.
AP_FN void barrier() {
#if __clang_major__ >= 19
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
#else
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
#endif
}

// The word held by the lane whose number is ours xor `mask`.
AP_FN uint32 exchange_word(uint32 word, int32 mask) {
  return __builtin_amdgcn_ds_bpermute((thread_id() % wave_size ^ mask) * 4, word);
}

template <typename To, typename From>
AP_FN To bit_cast(From value) {
  return __builtin_bit_cast(To, value);
}

AP_FN float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }

AP_FN double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
}  // namespace ap
#endif

#ifdef AOTPACK_SIM
#include <aotpack_sim_device.h>
#endif

namespace ap {
// The other operands take the first one's type, so that they can be plain literals.
template <typename T>
struct Same {
  using type = T;
};

template <typename T>
AP_FN T min(T a, typename Same<T>::type b) {
  return b < a ? b : a;
}

template <typename T>
AP_FN T max(T a, typename Same<T>::type b) {
  return a < b ? b : a;
}

// 0 for anything under 2.
AP_FN int64 floor_log2(int64 value) {
  int64 bits = 0;
  for (; value > 1; value /= 2) ++bits;
  return bits;
}

template <typename T, int32 Lanes>
struct alignas(Lanes & (Lanes - 1) ? sizeof(T) : sizeof(T) * Lanes) Pack {
  T lanes[Lanes];
  AP_FN T& operator[](int64 lane) { return lanes[lane]; }
  AP_FN T operator[](int64 lane) const { return lanes[lane]; }
};

template <int32 Lanes, typename T>
AP_FN bool is_aligned(const T* address) {
  return reinterpret_cast<uint64>(address) % (sizeof(T) * Lanes) == 0;
}

#ifndef AOTPACK_HOST
// Compilers split the copy of a struct of small elements, but keep a vector of words whole.
template <int32 Bytes>
struct Words {
  typedef uint32 type __attribute__((vector_size(Bytes), may_alias));
};
#endif

#ifndef AOTPACK_HOST
template <int32 Lanes, typename T>
AP_FN Pack<T, Lanes> load(const T* first) {
  if constexpr (sizeof(T) * Lanes < 4) {
    return *reinterpret_cast<const Pack<T, Lanes>*>(first);
  } else {
    return bit_cast<Pack<T, Lanes>>(*reinterpret_cast<const typename Words<sizeof(T) * Lanes>::type*>(first));
  }
}
#endif

#ifndef AOTPACK_HOST
// The value held by the lane whose number is ours xor `mask`. Every lane of the wave must call this.
template <typename T>
AP_FN T shuffle_xor(T value, int32 mask) {
  if constexpr (sizeof(T) == 8) {
    const uint64 bits = bit_cast<uint64>(value);
    const uint64 low = exchange_word(uint32(bits), mask);
    return bit_cast<T>(low | uint64(exchange_word(uint32(bits >> 32), mask)) << 32);
  } else if constexpr (sizeof(T) == 4) {
    return bit_cast<T>(exchange_word(bit_cast<uint32>(value), mask));
  } else {
    return T(exchange_word(uint32(value), mask));
  }
}
#endif
}  // namespace ap

namespace fn_spread {

#ifndef AOTPACK_HOST

// total[i] +=! a[i, j + 1] - a[i, j] where j in C - 1
// out[i] = total[i] * gain + a[i, 0]
// A team of threads per output, along j, 1 at a time.
extern "C" __global__ AP_BLOCK(256) void spread_out_rows(
    int64 first_block, const float* __restrict a, int64 a_stride0, float* __restrict out, int64 R, float gain,
    int64 j_count, int64 team_bits, int64 splits, int64 partials_stride0, float* __restrict partials) {
  const int64 thread = (first_block + ap::block_id()) * 256 + ap::thread_id();
  const int64 output = thread >> team_bits;
  const int64 member = thread & ((1ll << team_bits) - 1);
  const int64 i = output;
  float sum = 0.0f;
  const bool wanted = output < R;
  if (wanted) {
    int64 first = member;
    const int64 step = 1ll << team_bits;
    for (; first < j_count; first += step) {
      const int64 j = first;
      sum += a[i * a_stride0 + (j + 1)] - a[i * a_stride0 + j];
    }
  }
  const int64 span = ap::min(1ll << team_bits, 256);
  const bool leads = (ap::thread_id() & (int32(span) - 1)) == 0;
  for (int32 mask = 1; mask < ap::min(int32(span), ap::wave_size); mask *= 2) {
    const float other = ap::shuffle_xor(sum, mask);
    sum += other;
  }
  __shared__ float exchange[256];
  const int32 apart = ap::max(ap::wave_size, 1);
  if (apart < int32(span)) {
    exchange[ap::thread_id()] = sum;
    ap::barrier();
    if (leads) {
      for (int32 other = apart; other < int32(span); other += apart) {
        sum += exchange[ap::thread_id() + other];
      }
    }
  }
  if (leads && wanted) {
    if (splits == 1) {
      const float out_2 = ap::fma(sum, gain, a[i * a_stride0]);
      out[i] = out_2;
    } else {
      partials[i * partials_stride0 + member / 256] = sum;
    }
  }
}

// total[i] +=! a[i, j + 1] - a[i, j] where j in C - 1
// out[i] = total[i] * gain + a[i, 0]
// Joins the blocks' partial results.
extern "C" __global__ AP_BLOCK(256) void spread_out_finish(
    int64 first_block, const float* __restrict a, int64 a_stride0, float* __restrict out, int64 R, float gain,
    int64 partials_stride0, const float* __restrict partials, int64 split_count, int64 packed_stop, int64 team_bits) {
  const int64 thread = (first_block + ap::block_id()) * 256 + ap::thread_id();
  const int64 output = thread >> team_bits;
  const int64 member = thread & ((1ll << team_bits) - 1);
  const int64 i = output;
  float sum = 0.0f;
  const bool wanted = output < R;
  if (wanted) {
    int64 first = member * 4;
    const int64 step = 4ll << team_bits;
    const int64 batches_stop = packed_stop - step * 3;
    for (; first < batches_stop; first += step * 4) {
#pragma unroll
      for (int64 ahead = 0; ahead < 4; ++ahead) {
        const int64 start = first + ahead * step;
        const auto partials_pack = ap::load<4>(&partials[i * partials_stride0 + start]);
#pragma unroll
        for (int32 lane = 0; lane < 4; ++lane) sum += partials_pack[lane];
      }
    }
    for (; first < packed_stop; first += step) {
      const auto partials_pack = ap::load<4>(&partials[i * partials_stride0 + first]);
#pragma unroll
      for (int32 lane = 0; lane < 4; ++lane) sum += partials_pack[lane];
    }
    for (; first < split_count; first += step) {
#pragma unroll
      for (int32 lane = 0; lane < 4; ++lane) {
        const int64 split = first + lane;
        if (split < split_count) sum += partials[i * partials_stride0 + split];
      }
    }
  }
  const int64 span = ap::min(1ll << team_bits, 256);
  const bool leads = (ap::thread_id() & (int32(span) - 1)) == 0;
  for (int32 mask = 1; mask < ap::min(int32(span), ap::wave_size); mask *= 2) {
    const float other = ap::shuffle_xor(sum, mask);
    sum += other;
  }
  __shared__ float exchange[256];
  const int32 apart = ap::max(ap::wave_size, 1);
  if (apart < int32(span)) {
    exchange[ap::thread_id()] = sum;
    ap::barrier();
    if (leads) {
      for (int32 other = apart; other < int32(span); other += apart) {
        sum += exchange[ap::thread_id() + other];
      }
    }
  }
  if (leads && wanted) {
    const float out_2 = ap::fma(sum, gain, a[i * a_stride0]);
    out[i] = out_2;
  }
}

#else  // AOTPACK_HOST

// Refuses the calls that would overflow or read out of range.
inline void check(aotpack::Call& call) {
  const int64 R = call.size(0);
  const int64 C = call.size(1);
  (void)call.mul(R, ap::max(C - 1, 0));
  if (0 <= R - 1 && 0 >= C) {
    return call.refuse("'a' is read at index {} of axis 1, whose size is {} (line 6 of its spec)", 0, 0);
  }
}

// Runs on a GPU.
inline void plan(aotpack::Call& call) {
  const float* a = call.tensor<const float>(0);
  const int64 a_stride0 = call.stride(0, 0);
  float* out = call.tensor<float>(1);
  const int64 R = call.size(0);
  const int64 C = call.size(1);
  const float gain = call.param<float>(0);

  // total[i] +=! a[i, j + 1] - a[i, j] where j in C - 1
  // out[i] = total[i] * gain + a[i, 0]
  {
    const int64 j_count = ap::max(C - 1, 0);
    const int64 team_bits = ap::floor_log2(ap::min(ap::max(j_count / 4, ap::min(j_count, 32)),
        ap::max(call.compute_units() * 4096 / ap::max(R, 1), 256)));
    const int64 splits = ((1ll << team_bits) + 255) / 256;
    const int64 partials_stride0 = ap::max(splits, 0);
    float* partials = call.scratch<float>(1 < splits ? R * partials_stride0 : 0);
    call.launch("spread_out_rows", ((R << team_bits) + 255) / 256, 256, a, a_stride0, out, R, gain, j_count, team_bits,
        splits, partials_stride0, partials);
    if (1 < splits) {
      const int64 split_count = ap::max(splits, 0);
      const int64 packs = (split_count + 3) / 4;
      const bool aligned = ap::is_aligned<4>(partials) && (R == 1 || partials_stride0 % 4 == 0);
      const int64 packed_stop = aligned ? split_count - 3 : 0;
      const int64 team_bits_2 = ap::floor_log2(ap::min(ap::max(packs / 4, ap::min(packs, 8)), 256));
      call.launch("spread_out_finish", ((R << team_bits_2) + 255) / 256, 256, a, a_stride0, out, R, gain,
          partials_stride0, partials, split_count, packed_stop, team_bits_2);
    }
  }
}

// The reference: each statement as it was written.
inline void cpu(aotpack::Call& call) {
  const float* a = call.tensor<const float>(0);
  const int64 a_stride0 = call.stride(0, 0);
  float* out = call.tensor<float>(1);
  const int64 R = call.size(0);
  const int64 C = call.size(1);
  const float gain = call.param<float>(0);
  float* total = call.scratch<float>(R);
  if (call.failed()) return;

  // total[i] +=! a[i, j + 1] - a[i, j] where j in C - 1
  for (int64 i = 0; i < R; ++i) {
    double sum = 0.0;
    for (int64 j = 0; j < C - 1; ++j) {
      sum += double(a[i * a_stride0 + (j + 1)] - a[i * a_stride0 + j]);
    }
    total[i] = float(sum);
  }

  // out[i] = total[i] * gain + a[i, 0]
  for (int64 i = 0; i < R; ++i) out[i] = total[i] * gain + a[i * a_stride0];
}

#endif

}  // namespace fn_spread
