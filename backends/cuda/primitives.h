// NVIDIA GPUs: what the HIP and CUDA headers in ../include are built on.
#pragma once

namespace aotpack::device {

#define AOTPACK_BY_AXIS(name)                      \
  (axis == 0   ? __nvvm_read_ptx_sreg_##name##_x() \
   : axis == 1 ? __nvvm_read_ptx_sreg_##name##_y() \
               : __nvvm_read_ptx_sreg_##name##_z())

AOTPACK_DEVICE_FN unsigned thread_index(int axis) { return AOTPACK_BY_AXIS(tid); }

AOTPACK_DEVICE_FN unsigned block_index(int axis) { return AOTPACK_BY_AXIS(ctaid); }

AOTPACK_DEVICE_FN unsigned block_size(int axis) { return AOTPACK_BY_AXIS(ntid); }

AOTPACK_DEVICE_FN unsigned grid_size(int axis) { return AOTPACK_BY_AXIS(nctaid); }

#undef AOTPACK_BY_AXIS

AOTPACK_DEVICE_FN int lane_index() { return __nvvm_read_ptx_sreg_laneid(); }

AOTPACK_DEVICE_FN void block_barrier() { __nvvm_bar_sync(0); }

AOTPACK_DEVICE_FN Lanes ballot(Lanes lanes, bool vote) { return __nvvm_vote_ballot_sync(lanes, vote); }

AOTPACK_DEVICE_FN Lanes active_lanes() { return __nvvm_activemask(); }

AOTPACK_DEVICE_FN unsigned shuffle(Shuffle kind, Lanes lanes, unsigned word, unsigned operand, int width) {
  const int runs = (32 - width) << 8;
  if (kind == Shuffle::index) return __nvvm_shfl_sync_idx_i32(lanes, word, operand, runs | 31);
  if (operand > 31) operand = 0;  // the instruction reads only five bits
  if (kind == Shuffle::up) return __nvvm_shfl_sync_up_i32(lanes, word, operand, runs);
  if (kind == Shuffle::down) return __nvvm_shfl_sync_down_i32(lanes, word, operand, runs | 31);
  return __nvvm_shfl_sync_bfly_i32(lanes, word, operand, runs | 31);
}

AOTPACK_DEVICE_FN void sync_lanes(Lanes lanes) { __nvvm_bar_warp_sync(lanes); }

AOTPACK_DEVICE_FN void fence(Scope scope) {
  if (scope == block_scope) __nvvm_membar_cta();
  if (scope == device_scope) __nvvm_membar_gl();
  if (scope == system_scope) __nvvm_membar_sys();
}

AOTPACK_DEVICE_FN void sleep_briefly(unsigned nanoseconds) { __asm__ volatile("nanosleep.u32 %0;" ::"r"(nanoseconds)); }

AOTPACK_DEVICE_FN long long cycles() { return __nvvm_read_ptx_sreg_clock64(); }

[[noreturn]] AOTPACK_DEVICE_FN void trap() { __builtin_trap(); }

AOTPACK_DEVICE_FN float fast_log2(float x) { return __nvvm_lg2_approx_f(x); }

AOTPACK_DEVICE_FN float fast_sin(float x) { return __nvvm_sin_approx_f(x); }

AOTPACK_DEVICE_FN float fast_cos(float x) { return __nvvm_cos_approx_f(x); }

// The driver gives each cooperative launch a workspace: its size, and then a counter.
AOTPACK_DEVICE_FN unsigned* grid_workspace() {
  unsigned low, high;
  __asm__("mov.u32 %0, %%envreg2; mov.u32 %1, %%envreg1;" : "=r"(low), "=r"(high));
  return reinterpret_cast<unsigned*>(static_cast<unsigned long long>(high) << 32 | low);
}

AOTPACK_DEVICE_FN bool is_cooperative() { return grid_workspace(); }

AOTPACK_DEVICE_FN unsigned* grid_counter() {
  if (!is_cooperative()) trap();
  return grid_workspace() + 1;
}

}  // namespace aotpack::device

extern "C" __device__ int printf(const char* format, ...);
