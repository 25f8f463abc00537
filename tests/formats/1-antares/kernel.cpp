// Saved by aotpack 0.1.0. `aotpack compile` builds this text as it stands, so edits count; so does `hipcc --genco`.
// `aotpack save` replaces it only while the rest has the digest 1105514270cd3a15.
// AMDGFX: gfx1030

/* aotpack manifest
{
  "format": 1,
  "functions": [
    {
      "name": "compute",
      "sizes": [],
      "inputs": [{"name": "a", "shape": ["5"]}],
      "params": [],
      "outputs": [{"name": "o", "shape": ["5"]}],
      "variants": [
        {
          "namespace": "fn_compute",
          "types": {},
          "inputs": ["int32"],
          "outputs": ["int32"],
          "precisions": [null]
        }
      ],
      "from_antares": true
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
AP_FN T wrap_mul(T a, typename Same<T>::type b) {
  return T(uint64(a) * uint64(b));
}

template <typename T>
AP_FN bool is_negative(T value) {
  return value < 1 && value != 0;  // `< 0` would warn for unsigned types
}

// Toward zero. Dividing by 0 gives 0, and the least value by -1 wraps: both would trap on a CPU.
template <typename T>
AP_FN T trunc_div(T a, typename Same<T>::type b) {
  return b == 0 || (is_negative(b) && b == T(-1)) ? wrap_mul(a, b) : a / b;
}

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

namespace fn_compute {

#ifndef AOTPACK_HOST

// o[N] = a[N] / 2
// One element per thread.
extern "C" __global__ AP_BLOCK(256) void compute_o_plain(
    int64 first_block, const int32* __restrict a, int32* __restrict o) {
  const int64 item = (first_block + ap::block_id()) * 256 + ap::thread_id();
  if (item >= 5) return;
  const int64 N = item;
  o[N] = ap::trunc_div(a[N], 2);
}

// o[N] = a[N] / 2
// 4 elements per thread, where rows are aligned.
extern "C" __global__ AP_BLOCK(256) void compute_o_map(
    int64 first_block, const int32* __restrict a, int32* __restrict o) {
  const int64 item = (first_block + ap::block_id()) * 256 + ap::thread_id();
  if (item >= 2) return;
  const int64 first = item * 4;
  if (first + 4 <= 5) {
    const auto a_pack = ap::load<4>(&a[first]);
    ap::Pack<int32, 4> o_pack;
#pragma unroll
    for (int32 lane = 0; lane < 4; ++lane) o_pack[lane] = ap::trunc_div(a_pack[lane], 2);
    ap::store(&o[first], o_pack);
  } else {
    for (int64 N = first; N < 5; ++N) o[N] = ap::trunc_div(a[N], 2);
  }
}

#else  // AOTPACK_HOST

inline void check(aotpack::Call&) {}

// Runs on a GPU.
inline void plan(aotpack::Call& call) {
  const int32* a = call.tensor<const int32>(0);
  int32* o = call.tensor<int32>(1);

  // o[N] = a[N] / 2
  if (ap::is_aligned<4>(a) && ap::is_aligned<4>(o)) {
    call.launch("compute_o_map", 1, 256, a, o);
  } else {
    call.launch("compute_o_plain", 1, 256, a, o);
  }
}

// The reference: each statement as it was written.
inline void cpu(aotpack::Call& call) {
  const int32* a = call.tensor<const int32>(0);
  int32* o = call.tensor<int32>(1);

  // o[N] = a[N] / 2
  for (int64 N = 0; N < 5; ++N) o[N] = ap::trunc_div(a[N], 2);
}

#endif

}  // namespace fn_compute
