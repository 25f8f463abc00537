// What the host section of a saved source sees: one call of one function. Saved sources depend on this, so it only
// ever grows. It includes nothing, so that no macro can meet a user's name.
#ifndef AOTPACK_RUNTIME_CALL_H
#define AOTPACK_RUNTIME_CALL_H

namespace aotpack {

// No size or dimension passes this, so sums of sizes and their small multiples can't overflow.
constexpr long long max_size = 1ll << 40;

struct CallState;

// The first failure is sticky: after it, scratch gives null and launch does nothing.
class Call {
 public:
  explicit Call(CallState& state) : state_(state) {}

  // In the signature's order.
  long long size(int index) const;
  template <typename T>
  T param(int index) const {
    return *static_cast<const T*>(param_address(index));
  }

  // Inputs, then outputs: device memory in `plan`, host memory in `cpu`, and absent in `check`. An empty tensor may
  // be null. Strides count elements, and may be negative, or 0 in an input. The last axis has stride 1, and an axis
  // of extent 0 or 1 has its dense stride.
  template <typename T>
  T* tensor(int index) const {
    return static_cast<T*>(tensor_address(index));
  }
  long long stride(int index, int axis) const;

  // Uninitialised, aligned to 256 bytes, and kept for later calls.
  template <typename T>
  T* scratch(long long count) {
    return static_cast<T*>(scratch_bytes(mul(count, sizeof(T))));
  }

  bool failed() const;

  // Fails the call for its arguments. Each {} in the text takes the next integer.
  template <typename... Integers>
  void refuse(const char* text, Integers... integers) {
    const long long values[] = {static_cast<long long>(integers)..., 0};
    refuse_with(text, values, sizeof...(Integers));
  }

  // On overflow these refuse the call and give 0.
  long long add(long long a, long long b);
  long long sub(long long a, long long b);
  long long mul(long long a, long long b);

  long long wave_size() const;
  long long compute_units() const;

  // Whether the GPU itself is this processor, such as "gfx90a" or "sm_90", whatever its settings or our code's target.
  bool runs_on(const char* processor) const;

  // A kernel's first parameter is the number of its first block, which is supplied here: a grid too large for the
  // device becomes several launches. The other arguments must have exactly the kernel's types.
  template <typename... Arguments>
  void launch(const char* kernel, long long blocks, long long threads, Arguments... arguments) {
    void* addresses[] = {nullptr, const_cast<void*>(static_cast<const void*>(&arguments))...};
    launch_with(kernel, blocks, threads, addresses);
  }

 private:
  const void* param_address(int index) const;
  void* tensor_address(int index) const;
  void* scratch_bytes(long long bytes);
  void refuse_with(const char* text, const long long* values, int count);
  void launch_with(const char* kernel, long long blocks, long long threads, void** addresses);

  CallState& state_;
};

}  // namespace aotpack

#endif
