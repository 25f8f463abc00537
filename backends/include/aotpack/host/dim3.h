// The size of a grid or a block. Its functions are constexpr, which makes them the device's too.
#pragma once

struct uint3;

struct dim3 {
  unsigned x, y, z;

  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}

  // From uint3, and from blockDim and its like.
  template <typename Sizes, typename = decltype(static_cast<unsigned>(static_cast<const Sizes*>(nullptr)->z))>
  constexpr dim3(const Sizes& sizes) : x(sizes.x), y(sizes.y), z(sizes.z) {}

  // A template, since uint3 may not be complete yet.
  template <typename Vector, typename = decltype(static_cast<uint3*>(static_cast<Vector*>(nullptr)))>
  constexpr operator Vector() const {
    return Vector{x, y, z};
  }
};
