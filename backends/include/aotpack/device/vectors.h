// float4 and its kin, and dim3. They have CUDA's sizes and alignments, and in HIP source HIP's operators too.
#pragma once

#include "qualifiers.h"

namespace aotpack::device {

template <typename Element, int count>
constexpr unsigned vector_alignment = count == 3                     ? sizeof(Element)
                                      : count * sizeof(Element) > 16 ? 16
                                                                     : count * sizeof(Element);

}  // namespace aotpack::device

#if defined(AOTPACK_CUDA_SOURCE) || defined(AOTPACK_CUDA_TYPES)
// Bare aggregates: CUDA programs define their own operators.
#define AOTPACK_VECTOR(name, Element, count, ...)                                 \
  struct alignas(aotpack::device::vector_alignment<Element, count>) name##count { \
    Element __VA_ARGS__;                                                          \
  };
#else
#include "vector_operators.h"
#define AOTPACK_VECTOR(name, Element, count, ...) using name##count = HIP_vector_type<Element, count>;
#endif

#define AOTPACK_VECTORS(name, Element)                                                                           \
  AOTPACK_VECTOR(name, Element, 1, x)                                                                            \
  AOTPACK_VECTOR(name, Element, 2, x, y)                                                                         \
  AOTPACK_VECTOR(name, Element, 3, x, y, z)                                                                      \
  AOTPACK_VECTOR(name, Element, 4, x, y, z, w)                                                                   \
  AOTPACK_HOST_DEVICE_FN constexpr name##1 make_##name##1(Element x) { return name##1 {x}; }                     \
  AOTPACK_HOST_DEVICE_FN constexpr name##2 make_##name##2(Element x, Element y) { return {x, y}; }               \
  AOTPACK_HOST_DEVICE_FN constexpr name##3 make_##name##3(Element x, Element y, Element z) { return {x, y, z}; } \
  AOTPACK_HOST_DEVICE_FN constexpr name##4 make_##name##4(Element x, Element y, Element z, Element w) {          \
    return {x, y, z, w};                                                                                         \
  }

AOTPACK_VECTORS(char, signed char)
AOTPACK_VECTORS(uchar, unsigned char)
AOTPACK_VECTORS(short, short)
AOTPACK_VECTORS(ushort, unsigned short)
AOTPACK_VECTORS(int, int)
AOTPACK_VECTORS(uint, unsigned)
AOTPACK_VECTORS(long, long)
AOTPACK_VECTORS(ulong, unsigned long)
AOTPACK_VECTORS(longlong, long long)
AOTPACK_VECTORS(ulonglong, unsigned long long)
AOTPACK_VECTORS(float, float)
AOTPACK_VECTORS(double, double)

#undef AOTPACK_VECTORS
#undef AOTPACK_VECTOR

struct dim3 {
  unsigned x, y, z;

  __host__ __device__ constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  __host__ __device__ constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  __host__ __device__ constexpr operator uint3() const { return {x, y, z}; }
};
