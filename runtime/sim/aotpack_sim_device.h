// What backends/hip/device.h gives a kernel, on the CPU. No include guard: each source includes this in its own
// namespace, after aotpack_sim_kernel.h.

#undef __global__
#undef __device__
#undef __shared__
#undef AP_BLOCK
#define __global__
#define __device__
// One block runs at a time, so one copy serves. `used` stops the optimiser from treating it as one lane's own.
#define __shared__ static __attribute__((used, section(AOTPACK_SIM_SHARED_SECTION)))
#define reinterpret_cast ::aotpack::sim::checked_cast
#define AP_BLOCK(...)  // launches are checked against the bound in the real code object

namespace ap {

constexpr int wave_size = AOTPACK_SIM_WAVE_SIZE;

using ::aotpack::sim::barrier;
using ::aotpack::sim::block_id;
using ::aotpack::sim::exchange_word;
using ::aotpack::sim::thread_id;

// Lanes give way to one another only at barriers and shuffles.
template <typename T>
inline void atomic_add(T* address, T value) {
  if constexpr (__is_integral(T)) {
    __builtin_add_overflow(*address, value, address);
  } else {
    *address += value;
  }
}

}  // namespace ap
