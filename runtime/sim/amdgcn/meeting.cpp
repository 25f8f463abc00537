// The intrinsics at which the lanes of a wave meet.

#include "../meetings.h"

namespace aotpack::sim {
namespace {

bool has(const Meeting& meeting, unsigned lane) { return meeting.present >> lane & 1; }

// A GPU gives zero or an old value for a lane that isn't there, and nothing should count on either.
unsigned word_of(const Meeting& meeting, unsigned lane) {
  lane &= launch.kernel->wave_size - 1;
  return has(meeting, lane) ? meeting.words[lane] : block.poison * 0x01010101u;
}

unsigned in_quad(int lane, unsigned pattern) { return (lane & ~3) | (pattern >> lane % 4 * 2 & 3); }

// The lane that a DPP control names, or -1 for none. A row is 16 lanes.
int dpp_source(int lane, unsigned control) {
  const int row = lane & ~15, place = lane & 15, amount = control & 15;
  if (control < 0x100) return in_quad(lane, control);
  switch (control & ~15) {
    case 0x100:
      return place + amount < 16 ? lane + amount : -1;
    case 0x110:
      return place >= amount ? lane - amount : -1;
    case 0x120:
      return row | ((place - amount) & 15);
    case 0x150:
      return row | amount;
    case 0x160:
      return lane ^ amount;
  }
  if (control == 0x140) return lane ^ 15;
  if (control == 0x141) return lane ^ 7;
  if (control == 0x142) return row - 1;
  if (control == 0x143) return lane >= 32 ? 31 : -1;
  stop(hipErrorNotSupported, "sim can't run the DPP control 0x%x on %s", control, whereabouts(*running).text);
}

}  // namespace

extern "C" {

// Only the lowest bit of an i1 is defined.
unsigned aotpack_amdgcn_ballot_i32(unsigned vote) { return unsigned(meet(vote & 1).nonzero); }
uint64_t aotpack_amdgcn_ballot_i64(unsigned vote) { return meet(vote & 1).nonzero; }

void aotpack_amdgcn_wave_barrier() { meet(0); }

unsigned aotpack_amdgcn_ds_bpermute(unsigned address, unsigned word) { return word_of(meet(word), address / 4); }

unsigned aotpack_amdgcn_readlane_i32(unsigned word, unsigned lane) { return word_of(meet(word), lane); }

unsigned aotpack_amdgcn_readfirstlane_i32(unsigned word) {
  const Meeting& meeting = meet(word);
  return meeting.words[__builtin_ctzll(meeting.present)];
}

unsigned aotpack_amdgcn_ds_swizzle(unsigned word, unsigned pattern) {
  if (pattern >= 0xc000)
    stop(hipErrorNotSupported, "sim can't run the swizzle 0x%x on %s", pattern, whereabouts(*running).text);
  const unsigned lane = lane_in_wave(), masked = (((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31;
  return word_of(meet(word), pattern & 0x8000 ? in_quad(lane, pattern) : (lane & 32) | masked);
}

unsigned aotpack_amdgcn_update_dpp_i32(unsigned old, unsigned word, unsigned control, unsigned rows, unsigned banks,
                                       unsigned zero_if_missing) {
  const Meeting& meeting = meet(word);
  const int lane = lane_in_wave(), source = dpp_source(lane, control);
  if (!(rows >> lane / 16 & 1) || !(banks >> lane / 4 % 4 & 1)) return old;
  if (source >= 0 && has(meeting, source)) return meeting.words[source];
  return zero_if_missing & 1 ? 0 : old;
}

}  // extern "C"

}  // namespace aotpack::sim
