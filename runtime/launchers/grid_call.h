// What the host section of an annotated kernel sees, beside a Call. Like call.h, this includes no C header.
#pragma once

#include "api.h"

namespace aotpack {

struct Extents {
  int64 x = 1, y = 1, z = 1;
};

// A struct that is passed by value, as its bytes.
template <int size>
struct Fields {
  unsigned char bytes[size] = {};

  template <typename T>
  Fields& set(int offset, T value) {
    for (unsigned i = 0; i < sizeof value; ++i) bytes[offset + i] = reinterpret_cast<unsigned char*>(&value)[i];
    return *this;
  }
};

// One launch of a hand-written kernel. As with a Call, the first failure is sticky.
class GridCall {
 public:
  GridCall(Call& call, Symbol kernel, Extents block, int64 shared_bytes = 0, bool cooperative = false);

  // In `check`: the kernel knows no strides and may load vectors, so it gets a copy of a tensor that wouldn't suit.
  static void require_dense(Call& call);

  // In `check` too, for a function with no reference, so that a plugin refuses the cpu before its first frame.
  static void require_gpu(Call& call);

  // These round down, and give 0 for a zero divisor.
  static int64 floor_div(int64 a, int64 b);
  static int64 floor_mod(int64 a, int64 b) { return b == 0 ? 0 : a - floor_div(a, b) * b; }
  static int64 min(int64 a, int64 b) { return a < b ? a : b; }
  static int64 max(int64 a, int64 b) { return a < b ? b : a; }

  // How many blocks the whole device holds at once.
  int64 resident_blocks();

  // The grid that has at least these threads.
  Extents grid_for(Extents threads) const;

  // Refuses a value that the kernel's parameter can't hold.
  template <typename T>
  T narrow(int64 value, const char* parameter) {
    if (static_cast<int64>(static_cast<T>(value)) != value || (value < 0 && T(-1) > T(0))) refuse(value, parameter);
    return static_cast<T>(value);
  }

  // What an output holds before the kernel runs. Tensors are numbered as in a Call.
  void zero(int tensor);
  void copy(int to, int from);

  // An empty grid launches nothing. The arguments must have exactly the kernel's types.
  template <typename... Arguments>
  void launch(Extents grid, Arguments... arguments) {
    void* addresses[] = {static_cast<void*>(&arguments)..., nullptr};
    launch_with(grid, addresses);
  }

 private:
  void refuse(int64 value, const char* parameter);
  void launch_with(Extents grid, void** addresses);

  CallState& state_;
  const char* name_;
  void* handle_ = nullptr;
  Launch launch_ = {};
};

}  // namespace aotpack
