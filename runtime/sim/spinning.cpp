// A deadlock isn't guessed from a count of turns. It's reported when memory has stopped changing, and the registers and
// stacks of all the spinning lanes have come back to what they were.

#include "spinning.h"

#include "meetings.h"

namespace aotpack::sim {

bool is_watching;

namespace {

// A wave that polls gives way after 8 turns of a loop that change nothing, or 4096 that do.
constexpr int full_patience = 4096, cost_of_idle_turn = 512;
int patience;
bool has_polled, has_changed;  // in this turn of the loop

// Whether an access changes memory is seen afterwards.
Range pending;
char before[16];

unsigned quiet_turns;  // of blocks, since anything changed

// Brent's search for a cycle, with a step for each time that all the resident blocks have had a turn.
uint64_t signature, remembered;
unsigned steps;

void settle() {
  if (pending.size() && memcmp(before, pending.data(), pending.size()) != 0) note_change();
  pending = {};
}

uint64_t mixed(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

// The best clue to a deadlock's cause: a lane that has left a loop, and must wait for one of its wave that spins there.
struct {
  unsigned block;
  int spinner;
  Place* loop;  // null while there's no such lane
  Phrase text;
} clue;

void look_for_clue(const Lane& spinner) {
  const int wave_size = launch.kernel->wave_size, first = number(&spinner) / wave_size * wave_size;
  for (int thread = first; !clue.loop && thread < first + wave_size && thread < launch.threads; ++thread) {
    if (block.lanes[thread].state != State::at_meeting) continue;
    clue = {block.number, number(&spinner), spinner.place,
            phrase("; thread %d waits for it on %s, since a wave of %d lanes moves as one", thread,
                   whereabouts(block.lanes[thread]).text, wave_size)};
  }
}

[[noreturn]] void stop_for_deadlock(const Lane& spinner, unsigned unstarted) {
  running = &block.lanes[clue.loop ? clue.spinner : number(&spinner)];
  if (clue.loop) {
    block.number = clue.block;
    running->place = clue.loop;
  }
  stop(hipErrorLaunchFailure,
       "deadlock: it spins in the loop on %s, waiting for memory that no running lane changes%s%s",
       whereabouts(*running).text, clue.text.text,
       unstarted ? phrase("; the device is full of blocks, and %u more can't start", unstarted).text : "");
}

}  // namespace

void note_poll(Range memory) {
  has_polled = true;
  note_write(memory);
}

void note_write(Range memory) {
  settle();
  if (memory.size() > sizeof before) return note_change();
  if (memory.size()) memcpy(before, memory.data(), memory.size());
  pending = memory;
}

void note_loop_end(Range frames) {
  if (!is_watching) return;
  uint64_t hash = uint64_t(block.number) * max_threads + number(running);
  for (uintptr_t word = frames.begin; word < frames.end; word += 8)
    hash = mixed(hash, *reinterpret_cast<uint64_t*>(word));
  signature += mixed(hash, uintptr_t(running->place));
}

void note_change() {
  has_changed = true;
  quiet_turns = 0;
  is_watching = false;
}

void note_progress() {
  pending = {};
  patience = full_patience;
  note_change();
}

bool should_give_way(const Lane& spinner) {
  if (!has_polled) return false;
  settle();
  patience -= has_changed ? 1 : cost_of_idle_turn;
  has_polled = has_changed = false;
  if (patience > 0) return false;
  patience = full_patience;
  if (is_watching) look_for_clue(spinner);
  return true;
}

void check_for_deadlock(const Lane& spinner, unsigned residents, unsigned unstarted) {
  settle();
  if (++quiet_turns % (residents + 1) == 0 && !is_watching) {
    is_watching = true;
    forget_known_memory();
    quiet_turns = steps = 0;
    signature = remembered = 0;
    clue = {};
  } else if (is_watching && quiet_turns % residents == 0) {
    if (signature == remembered) stop_for_deadlock(spinner, unstarted);
    if (__builtin_popcount(++steps) == 1) remembered = signature;
    signature = 0;
  }
}

}  // namespace aotpack::sim
