// Kernels for test_intrinsics.py that only HIP has the words for.
#include <algorithm>
#include <array>
#include <cassert>

#include "dialect.h"

extern "C" __global__ void vectors(float4* out, const float4* in) {
  float4 v = in[hipThreadIdx_x];
  v += 2 * v - float4(1);
  out[hipThreadIdx_x] = -v / make_float4(1, 2, 4, 8) + float4(int4(1, 2, 3, 4) << 1) * (v == v);
}

struct Shape {
  __device__ virtual ~Shape() {}
  __device__ virtual int corners() const { return 0; }
};

struct Square : Shape {
  __device__ int corners() const override { return 4; }
};

extern "C" __global__ void library(int* out, const int* in) {
  std::array<int, 4> values;
  memcpy(values.data(), in + 4 * thread(), sizeof values);
  assert(values[0] > -1000);
  alignas(Square) char room[sizeof(Square)];
  const Shape* const shape = new (room) Square;
  write_row(out, {*std::max_element(values.begin(), values.end()), std::clamp(values[0], -5, 5), std::abs(values[1]),
                  shape->corners()});
}
