// Dense tensors that the exe owns: making, filling and summarising them.
#pragma once

#include "../calls/context.h"

namespace aotpack {

// A function's tensors, in host memory or on one device. It frees their data.
class Arrays {
 public:
  Arrays() = default;
  explicit Arrays(const Device& device) : device_(device) {}
  ~Arrays();

  // Makes room for views, which have no data yet.
  bool resize(int64 count, Error& error);

  // Gives a view uninitialised data, with the type and shape of `model`.
  bool allocate_like(int64 index, const View& model, Error& error);

  View& operator[](int64 index) const { return views_[index]; }
  int64 count() const { return views_.count(); }

  // Calls a function on these tensors. `inputs` may have the leading ones in their place.
  bool call(Lease& lease, const Function& function, const void* const* params, const Arrays* inputs = nullptr) const;

 private:
  Device device_ = {};
  List<View> views_;
};

// SplitMix64: the same numbers on every platform.
struct Random {
  uint64 state;

  uint64 next() {
    uint64 bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }
};

inline uint64 seed_of(int64 input) { return Random{static_cast<uint64>(input)}.next(); }

void fill_with(const View& view, uint64 bits);
void fill_randomly(const View& view, uint64 seed);

// Uniformly, with both ends. For an integer type they are whole, and within 2^32 of each other.
void fill_between(const View& view, double low, double high, uint64 seed);

// Antares' inputs and digests, so that its results can be compared with ours.
struct AntaresFill {
  void (*fill)(const View& view, int64 position);  // the input's place among the inputs
  Text (*digest)(const View& view);                // as Antares prints it: 1.5045831850e+09
};

// "float32[2, 3]  min 0, max 5, mean 2.5: 0 1 2 3 ..."
Text summarise(const View& view);

}  // namespace aotpack
