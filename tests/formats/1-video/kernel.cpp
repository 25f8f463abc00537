// Saved by aotpack 0.1.0. `aotpack compile` builds this text as it stands, so edits count; so does `hipcc --genco`.
// `aotpack save` replaces it only while the rest has the digest 8ecc7d29e7f6ce97.

/* aotpack manifest
{
  "format": 1,
  "functions": [
    {
      "name": "fade",
      "sizes": [
        {"name": "F", "typical": 3, "check": 3},
        {"name": "H", "typical": 4, "check": 4},
        {"name": "W", "typical": 6, "check": 6}
      ],
      "inputs": [{"name": "luma", "shape": ["F", "H", "W"]}],
      "params": [
        {"name": "gain", "dtype": "float32", "default": 0.5},
        {"name": "top", "dtype": "int32", "default": 1023}
      ],
      "outputs": [{"name": "dst", "shape": ["H", "W"]}, {"name": "first", "shape": []}],
      "variants": [
        {
          "namespace": "fn_fade",
          "types": {},
          "inputs": ["uint16"],
          "outputs": ["uint16", "int32"],
          "precisions": ["float32", null]
        }
      ],
      "video": {
        "description": "Fades *\/ a clip",
        "clips": {"clip": {"gray": ["luma"]}},
        "result": {"gray": ["dst"]},
        "bits": 10,
        "window": ["luma"],
        "properties": {"first": "FirstSample"},
        "params": {"gain": {"min": 0, "max": 2.5, "description": "How much is kept"}, "top": "peak"}
      }
    }
  ]
}
*/

#ifdef AOTPACK_HOST
#include "runtime/call.h"
#endif

#ifdef __clang__
#pragma clang fp contract(off)  // an inlined value must round alike wherever it's used
#pragma clang diagnostic ignored "-Wc++14-extensions"  // an old hipcc defaults to C++11
#pragma clang diagnostic ignored "-Wc++17-extensions"
#endif
#if defined(__clang__) || defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wtautological-compare"  // a spec may test what is always so
#pragma GCC diagnostic ignored "-Wsign-compare"
#endif

using int32 = int;
using int64 = long long;
using uint16 = unsigned short;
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

AP_FN float fmin(float a, float b) { return b < a || a != a ? b : a; }

AP_FN double fmin(double a, double b) { return b < a || a != a ? b : a; }

AP_FN float fmax(float a, float b) { return b > a || a != a ? b : a; }

AP_FN double fmax(double a, double b) { return b > a || a != a ? b : a; }

// saturate<T>(round(value)) for uint8 and uint16. Beside 2^23 floats are whole, so the sum rounds, in its low bits.
template <typename T>
AP_FN T round_to_pixel(float value) {
  return T(bit_cast<uint32>(fmin(fmax(value, 0.0f), float(T(-1))) + 0x1p23f));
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
AP_FN int32 thread_id() { return __nvvm_read_ptx_sreg_tid_x(); }

AP_FN int32 block_id() { return __nvvm_read_ptx_sreg_ctaid_x(); }

template <typename To, typename From>
AP_FN To bit_cast(From value) {
  return __builtin_bit_cast(To, value);
}

AP_FN float fmin(float a, float b) { return __builtin_fminf(a, b); }

AP_FN double fmin(double a, double b) { return __builtin_fmin(a, b); }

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
AP_FN int32 thread_id() { return __builtin_amdgcn_workitem_id_x(); }

AP_FN int32 block_id() { return __builtin_amdgcn_workgroup_id_x(); }

template <typename To, typename From>
AP_FN To bit_cast(From value) {
  return __builtin_bit_cast(To, value);
}

AP_FN float fmin(float a, float b) { return __builtin_fminf(a, b); }

AP_FN double fmin(double a, double b) { return __builtin_fmin(a, b); }

AP_FN float fmax(float a, float b) { return __builtin_fmaxf(a, b); }

AP_FN double fmax(double a, double b) { return __builtin_fmax(a, b); }

// saturate<T>(round(value)) for uint8 and uint16. Beside 2^23 floats are whole, so the sum rounds, in its low bits.
template <typename T>
AP_FN T round_to_pixel(float value) {
  return T(bit_cast<uint32>(fmin(fmax(value, 0.0f), float(T(-1))) + 0x1p23f));
}
}  // namespace ap
#endif

#ifdef AOTPACK_SIM
#include <aotpack_sim_device.h>
#endif

namespace ap {
template <typename T, int32 Lanes>
struct alignas(sizeof(T) * (64 % Lanes ? 1 : Lanes)) Pack {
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
template <typename T, int32 Lanes>
AP_FN void store(T* first, Pack<T, Lanes> pack) {
  if constexpr (sizeof(pack) < 4) {
    *reinterpret_cast<Pack<T, Lanes>*>(first) = pack;
  } else {
    using Vector = typename Words<sizeof(pack)>::type;
    *reinterpret_cast<Vector*>(first) = bit_cast<Vector>(pack);
  }
}
#endif
}  // namespace ap

namespace fn_fade {

#ifndef AOTPACK_HOST

// dst[y, x] = min(luma[0, y, x] * gain, top)
// One element per thread.
extern "C" __global__ AP_BLOCK(256) void fade_dst_plain(
    int64 first_block, const uint16* __restrict luma, int64 luma_stride1, uint16* __restrict dst, int64 dst_stride0,
    int64 W, float gain, int32 top, int64 points) {
  const int64 item = (first_block + ap::block_id()) * 256 + ap::thread_id();
  if (item >= points) return;
  const int64 x = item % W;
  const int64 y = item / W;
  dst[y * dst_stride0 + x] = ap::round_to_pixel<uint16>(ap::fmin(float(luma[y * luma_stride1 + x]) * gain, float(top)));
}

// dst[y, x] = min(luma[0, y, x] * gain, top)
// 8 elements per thread, where rows are aligned.
extern "C" __global__ AP_BLOCK(256) void fade_dst_map(
    int64 first_block, const uint16* __restrict luma, int64 luma_stride1, uint16* __restrict dst, int64 dst_stride0,
    float gain, int32 top, int64 x_count, int64 packs, int64 items) {
  const int64 item = (first_block + ap::block_id()) * 256 + ap::thread_id();
  if (item >= items) return;
  const int64 row = item / packs;
  const int64 y = row;
  const int64 first = item % packs * 8;
  if (first + 8 <= x_count) {
    const auto luma_pack = ap::load<8>(&luma[y * luma_stride1 + first]);
    ap::Pack<uint16, 8> dst_pack;
#pragma unroll
    for (int32 lane = 0; lane < 8; ++lane) {
      dst_pack[lane] = ap::round_to_pixel<uint16>(ap::fmin(float(luma_pack[lane]) * gain, float(top)));
    }
    ap::store(&dst[y * dst_stride0 + first], dst_pack);
  } else {
    for (int64 x = first; x < x_count; ++x) {
      dst[y * dst_stride0 + x] = ap::round_to_pixel<uint16>(ap::fmin(float(luma[y * luma_stride1 + x]) * gain,
          float(top)));
    }
  }
}

// first[] = luma[0, 0, 0]
// One element per thread.
extern "C" __global__ AP_BLOCK(256) void fade_first_plain(
    int64 first_block, const uint16* __restrict luma, int32* __restrict first) {
  const int64 item = (first_block + ap::block_id()) * 256 + ap::thread_id();
  if (item >= 1) return;
  first[0] = int32(luma[0]);
}

#else  // AOTPACK_HOST

// Refuses the calls that would overflow or read out of range.
inline void check(aotpack::Call& call) {
  const int64 F = call.size(0);
  const int64 H = call.size(1);
  const int64 W = call.size(2);
  (void)call.mul(H, W);
  if (0 <= H - 1 && 0 <= W - 1 && 0 >= F) {
    return call.refuse("'luma' is read at index {} of axis 0, whose size is {} (line 7 of its spec)", 0, 0);
  }
  if (0 >= F) {
    return call.refuse("'luma' is read at index {} of axis 0, whose size is {} (line 8 of its spec)", 0, 0);
  }
  if (0 >= H) {
    return call.refuse("'luma' is read at index {} of axis 1, whose size is {} (line 8 of its spec)", 0, 0);
  }
  if (0 >= W) {
    return call.refuse("'luma' is read at index {} of axis 2, whose size is {} (line 8 of its spec)", 0, 0);
  }
}

// Runs on a GPU.
inline void plan(aotpack::Call& call) {
  const uint16* luma = call.tensor<const uint16>(0);
  const int64 luma_stride0 = call.stride(0, 0);
  const int64 luma_stride1 = call.stride(0, 1);
  uint16* dst = call.tensor<uint16>(1);
  const int64 dst_stride0 = call.stride(1, 0);
  int32* first = call.tensor<int32>(2);
  const int64 H = call.size(1);
  const int64 W = call.size(2);
  const float gain = call.param<float>(0);
  const int32 top = call.param<int32>(1);

  // dst[y, x] = min(luma[0, y, x] * gain, top)
  {
    int64 y_count = H;
    int64 x_count = W;
    if (luma_stride1 == x_count && dst_stride0 == x_count) {
      x_count *= y_count;
      y_count = 1;
    }
    if (ap::is_aligned<8>(luma) && luma_stride0 % 8 == 0 && (y_count == 1 || luma_stride1 % 8 == 0) &&
        ap::is_aligned<8>(dst) && (y_count == 1 || dst_stride0 % 8 == 0)) {
      const int64 packs = (x_count + 7) / 8;
      const int64 items = y_count * packs;
      call.launch("fade_dst_map", (items + 255) / 256, 256, luma, luma_stride1, dst, dst_stride0, gain, top, x_count,
          packs, items);
    } else {
      const int64 points = H * W;
      call.launch("fade_dst_plain", (points + 255) / 256, 256, luma, luma_stride1, dst, dst_stride0, W, gain, top,
          points);
    }
  }

  // first[] = luma[0, 0, 0]
  call.launch("fade_first_plain", 1, 256, luma, first);
}

// The reference: each statement as it was written.
inline void cpu(aotpack::Call& call) {
  const uint16* luma = call.tensor<const uint16>(0);
  const int64 luma_stride1 = call.stride(0, 1);
  uint16* dst = call.tensor<uint16>(1);
  const int64 dst_stride0 = call.stride(1, 0);
  int32* first = call.tensor<int32>(2);
  const int64 H = call.size(1);
  const int64 W = call.size(2);
  const float gain = call.param<float>(0);
  const int32 top = call.param<int32>(1);

  // dst[y, x] = min(luma[0, y, x] * gain, top)
  for (int64 y = 0; y < H; ++y) {
    for (int64 x = 0; x < W; ++x) {
      dst[y * dst_stride0 + x] = ap::round_to_pixel<uint16>(ap::fmin(float(luma[y * luma_stride1 + x]) * gain,
          float(top)));
    }
  }

  // first[] = luma[0, 0, 0]
  first[0] = int32(luma[0]);
}

#endif

}  // namespace fn_fade
