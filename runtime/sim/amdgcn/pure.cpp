// The intrinsics whose results depend on nothing but their operands and the lane.
//
// Each aotpack_amdgcn_NAME in this folder stands for llvm.amdgcn.NAME or __ockl_NAME, or for LLVM's trap or a clock.
// The retargeting reads these files for their names.

#include <math.h>

#include "../block.h"

namespace aotpack::sim {
namespace {

constexpr double turn = 6.283185307179586;

// The approximating instructions count a subnormal number as zero.
float flushed(float x) { return __builtin_fabsf(x) < 0x1p-126f ? __builtin_copysignf(0, x) : x; }

unsigned count_below(unsigned bits, int lane) {
  return __builtin_popcount(lane <= 0 ? 0 : lane >= 32 ? bits : bits & ((1u << lane) - 1));
}

}  // namespace

extern "C" {

unsigned aotpack_amdgcn_workitem_id_x() { return launch.block.position(number(running)).x; }
unsigned aotpack_amdgcn_workitem_id_y() { return launch.block.position(number(running)).y; }
unsigned aotpack_amdgcn_workitem_id_z() { return launch.block.position(number(running)).z; }

unsigned aotpack_amdgcn_workgroup_id_x() { return launch.grid.position(block.number).x; }
unsigned aotpack_amdgcn_workgroup_id_y() { return launch.grid.position(block.number).y; }
unsigned aotpack_amdgcn_workgroup_id_z() { return launch.grid.position(block.number).z; }

const void* aotpack_amdgcn_implicitarg_ptr() { return &dispatch.hidden; }
const void* aotpack_amdgcn_dispatch_ptr() { return &dispatch.packet; }

unsigned aotpack_amdgcn_wavefrontsize() { return launch.kernel->wave_size; }

unsigned aotpack_amdgcn_mbcnt_lo(unsigned bits, unsigned base) { return base + count_below(bits, lane_in_wave()); }
unsigned aotpack_amdgcn_mbcnt_hi(unsigned bits, unsigned base) { return base + count_below(bits, lane_in_wave() - 32); }

float aotpack_amdgcn_rcp_f32(float x) { return flushed(1 / flushed(x)); }
double aotpack_amdgcn_rcp_f64(double x) { return 1 / x; }
float aotpack_amdgcn_rsq_f32(float x) { return float(1 / __builtin_sqrt(flushed(x))); }
double aotpack_amdgcn_rsq_f64(double x) { return 1 / __builtin_sqrt(x); }
float aotpack_amdgcn_sqrt_f32(float x) { return __builtin_sqrtf(flushed(x)); }
float aotpack_amdgcn_exp2_f32(float x) { return flushed(exp2f(x)); }
float aotpack_amdgcn_log_f32(float x) { return log2f(flushed(x)); }
float aotpack_amdgcn_sin_f32(float turns) { return float(sin(turns * turn)); }
float aotpack_amdgcn_cos_f32(float turns) { return float(cos(turns * turn)); }

float aotpack_amdgcn_fract_f32(float x) {
  const float fraction = x - floorf(x);
  return fraction == 1 ? 0x1.fffffep-1f : fraction;
}

}  // extern "C"

}  // namespace aotpack::sim
