// AMD GPUs: what the HIP and CUDA headers in ../include are built on.
#pragma once

#if __has_builtin(__builtin_amdgcn_ballot_w32) != (AOTPACK_WAVE_SIZE == 32)
#error "aotpack builds for each target's own wave size: leave out -mwavefrontsize64"
#endif

namespace aotpack::device {

// What the runtime puts after a kernel's own arguments, in code object version 5.
struct HiddenArguments {
  unsigned blocks[3];
  unsigned short threads[3];
  char unused[54];
  unsigned* printf_buffer;
  void* hostcall_buffer;
  void* grid_sync;  // null unless the launch is cooperative, which on Windows none is
};
static_assert(__builtin_offsetof(HiddenArguments, printf_buffer) == 72 && sizeof(HiddenArguments) == 96);

AOTPACK_DEVICE_FN auto hidden_arguments() {
  return (const __attribute__((address_space(4))) HiddenArguments*)__builtin_amdgcn_implicitarg_ptr();
}

AOTPACK_DEVICE_FN unsigned thread_index(int axis) {
  return axis == 0   ? __builtin_amdgcn_workitem_id_x()
         : axis == 1 ? __builtin_amdgcn_workitem_id_y()
                     : __builtin_amdgcn_workitem_id_z();
}

AOTPACK_DEVICE_FN unsigned block_index(int axis) {
  return axis == 0   ? __builtin_amdgcn_workgroup_id_x()
         : axis == 1 ? __builtin_amdgcn_workgroup_id_y()
                     : __builtin_amdgcn_workgroup_id_z();
}

AOTPACK_DEVICE_FN unsigned block_size(int axis) { return hidden_arguments()->threads[axis]; }

AOTPACK_DEVICE_FN unsigned grid_size(int axis) { return hidden_arguments()->blocks[axis]; }

AOTPACK_DEVICE_FN int lane_index() {
  const unsigned low = __builtin_amdgcn_mbcnt_lo(~0u, 0);
  return wave_size == 32 ? low : __builtin_amdgcn_mbcnt_hi(~0u, low);
}

AOTPACK_DEVICE_FN void block_barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// A wave runs in lockstep, so the lanes that a caller names are here already.
AOTPACK_DEVICE_FN Lanes ballot(Lanes lanes, bool vote) {
#if AOTPACK_WAVE_SIZE == 32
  return __builtin_amdgcn_ballot_w32(vote) & lanes;
#else
  return __builtin_amdgcn_ballot_w64(vote) & lanes;
#endif
}

AOTPACK_DEVICE_FN Lanes active_lanes() { return ballot(~0ull, true); }

AOTPACK_DEVICE_FN unsigned shuffle(Shuffle kind, Lanes, unsigned word, unsigned operand, int width) {
  const unsigned lane = lane_index(), last = width - 1, place = lane & last;
  unsigned source = lane;
  if (kind == Shuffle::index) source = (lane & ~last) | (operand & last);
  if (kind == Shuffle::up && operand <= place) source = lane - operand;
  if (kind == Shuffle::down && operand <= last - place) source = lane + operand;
  if (kind == Shuffle::butterfly && (operand <= last || (lane ^ operand) < lane)) source = lane ^ operand;
  return __builtin_amdgcn_ds_bpermute(source * 4, word);
}

AOTPACK_DEVICE_FN void sync_lanes(Lanes) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

AOTPACK_DEVICE_FN void fence(Scope scope) {
  if (scope == block_scope) __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
  if (scope == device_scope) __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent");
  if (scope == system_scope) __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "");
}

// A step is 64 cycles. Like CUDA's, the sleep may be shorter than asked for, and is at most about a millisecond.
AOTPACK_DEVICE_FN void sleep_briefly(unsigned nanoseconds) {
  for (unsigned step = 0; step <= nanoseconds / 64 && step < 1 << 14; ++step) __builtin_amdgcn_s_sleep(1);
}

AOTPACK_DEVICE_FN long long cycles() {
#if defined(__GFX11__) && !defined(AOTPACK_RETARGETED)
  // RDNA3's count of cycles wraps at 20 bits. The steady clock ticks at 100 MHz, and the shaders' at about 2.5 GHz.
  return __builtin_readsteadycounter() * 25;
#else
  return __builtin_readcyclecounter();
#endif
}

[[noreturn]] AOTPACK_DEVICE_FN void trap() { __builtin_trap(); }

AOTPACK_DEVICE_FN float fast_log2(float x) { return __builtin_amdgcn_logf(x); }

// The instructions count in turns, and before RDNA take at most 256 of them.
AOTPACK_DEVICE_FN float to_turns(float x) {
  const float turns = x * 0.15915494f;
  return wave_size == 64 ? turns - __builtin_rintf(turns) : turns;
}

AOTPACK_DEVICE_FN float fast_sin(float x) { return __builtin_amdgcn_sinf(to_turns(x)); }

AOTPACK_DEVICE_FN float fast_cos(float x) { return __builtin_amdgcn_cosf(to_turns(x)); }

AOTPACK_DEVICE_FN bool is_cooperative() { return hidden_arguments()->grid_sync; }

// The runtime sends a device's cooperative launches through one queue, so one counter serves them all.
AOTPACK_DEVICE_FN unsigned* grid_counter() {
  static __device__ unsigned arrivals;
  if (!is_cooperative()) trap();  // the barrier would wait for blocks that can't start, until the driver is reset
  return &arrivals;
}

}  // namespace aotpack::device

extern "C" __device__ int printf(const char* format, ...);

// Clang writes each printf's record where this says. The buffer starts with the bytes used, and the bytes it has.
extern "C" __device__ inline __attribute__((used, always_inline)) auto __printf_alloc(unsigned bytes) ->
    __attribute__((address_space(1))) char* {
  unsigned* const buffer = aotpack::device::hidden_arguments()->printf_buffer;
  if (!buffer) return nullptr;
  unsigned used = __hip_atomic_load(buffer, __ATOMIC_RELAXED, aotpack::device::device_scope);
  do {
    if (8 + used + bytes > buffer[1]) return nullptr;
  } while (!__hip_atomic_compare_exchange_strong(buffer, &used, used + bytes, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                                 aotpack::device::device_scope));
  return (__attribute__((address_space(1))) char*)buffer + 8 + used;
}
