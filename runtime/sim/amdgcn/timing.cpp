// The clock, and the intrinsics that only bear on speed.

#include "../../os/os.h"
#include "../spinning.h"

namespace aotpack::sim {

extern "C" {

uint64_t aotpack_amdgcn_readcyclecounter() {
  note_change();  // a lane that watches the clock isn't deadlocked
  return uint64_t(os::seconds() * 1e9);
}

uint64_t aotpack_amdgcn_readsteadycounter() { return aotpack_amdgcn_readcyclecounter(); }

void aotpack_amdgcn_s_sleep(unsigned) {}
void aotpack_amdgcn_s_waitcnt(unsigned) {}
void aotpack_amdgcn_s_setprio(unsigned) {}
void aotpack_amdgcn_sched_barrier(unsigned) {}

}  // extern "C"

}  // namespace aotpack::sim
