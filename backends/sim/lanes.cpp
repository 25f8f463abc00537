// A wave runs as far as it can, to a barrier or to its end, before the next one starts. That is as far apart as a GPU
// may let waves drift, so a missing barrier shows. Within a wave, lanes meet only at shuffles.

#include "lanes.h"

#include "access.h"
#include "fiber.h"
#include "settings.h"

namespace aotpack::sim {

Count steps_left;

namespace {

constexpr int max_wave_size = 64;
constexpr size_t stack_size = 512 << 10;  // more than any AMD target's scratch memory for a lane
constexpr unsigned default_float_mode = 0x1f80;

// What a lane finds that nothing wrote. A minimum or maximum skips a NaN, so blocks take turns at a NaN, a huge number
// and a hugely negative one.
constexpr unsigned char block_poisons[] = {0xff, 0x7f, 0xfe};

enum class State : unsigned char { unstarted, ready, at_shuffle, at_barrier, exited };

struct Stack {
  Range range;
  Stack* next_free;
};

struct Lane {
  State state;
  int line;  // of the barrier or shuffle that it waits at
  int mask;
  unsigned offered, received;
  Stack* stack;
  SavedStack saved;
};

// Odd places going down, then even ones going up, or all that backwards. Either way, some run before the neighbour
// above them and some before the one below.
struct Order {
  unsigned count, done;
  bool backwards;

  bool finished() const { return done == count; }
  unsigned take() {
    const unsigned turn = backwards ? count - 1 - done : done, odd = count / 2;
    ++done;
    return turn < odd ? 2 * (odd - turn) - 1 : 2 * (turn - odd);
  }
};

Launch launch;
Fault* fault;
SavedStack caller;
Stack stacks[max_threads];
Stack* free_stacks;

Order blocks, waves, lanes_of_wave;
unsigned block;
unsigned char poison;
Lane lanes[max_threads];
Lane* wave;
Lane* running;
int shuffling_lanes;  // of this wave
const Lane* first_at_barrier;

// The direction changes from one use to the next, and is the same in every run of a program.
Order new_order(unsigned count) {
  static uint64_t state;
  state = state * 6364136223846793005 + 1442695040888963407;
  return {count, 0, state >> 63 != 0};
}

int number(const Lane* lane) { return int(lane - lanes); }

void start_round() {
  const int wave_size = launch.kernel->wave_size;
  waves = new_order((launch.threads + wave_size - 1) / wave_size);
  first_at_barrier = nullptr;
}

void start_block() {
  poison = block_poisons[blocks.done % sizeof block_poisons];
  block = blocks.take();
  steps_left = settings.watchdog_steps;
  poison_shared_memory(poison);
  for (int thread = 0; thread < launch.threads; ++thread) lanes[thread].state = State::unstarted;
  start_round();
}

void start_wave() {
  const int wave_size = launch.kernel->wave_size;
  wave = lanes + waves.take() * wave_size;
  const int left = launch.threads - number(wave);
  lanes_of_wave = new_order(left < wave_size ? left : wave_size);
}

void release_barrier() {
  for (int thread = 0; thread < launch.threads; ++thread)
    if (lanes[thread].state == State::at_barrier) lanes[thread].state = State::ready;
  start_round();
}

// Every lane of the wave has now stopped or exited.
void finish_shuffle() {
  const unsigned count = lanes_of_wave.count;
  Lane* first = wave;
  while (first->state != State::at_shuffle) ++first;
  for (Lane* lane = wave; lane < wave + count; ++lane) {
    if (lane->state == State::exited) continue;
    if (lane->state != State::at_shuffle || lane->line != first->line) {
      running = lane;
      stop(launch_failure,
           "deadlock: it waits at the %s on line %d, and thread %d of its wave at the shuffle on line %d",
           lane->state == State::at_barrier ? "barrier" : "shuffle", lane->line, number(first), first->line);
    }
    const unsigned source = ((lane - wave) ^ lane->mask) & (launch.kernel->wave_size - 1);
    const bool is_live = source < count && wave[source].state != State::exited;
    lane->received = is_live ? wave[source].offered : poison * 0x01010101u;
    lane->state = State::ready;
  }
  shuffling_lanes = 0;
  lanes_of_wave = new_order(count);
}

// False at the end of the launch.
bool start_next_pass() {
  if (shuffling_lanes) {
    finish_shuffle();
    return true;
  }
  if (waves.finished()) {
    if (first_at_barrier) {
      release_barrier();
    } else if (blocks.finished()) {
      return false;
    } else {
      start_block();
    }
  }
  start_wave();
  return true;
}

// Null at the end of the launch.
__attribute__((always_inline)) inline Lane* next_lane() {
  for (;;) {
    if (lanes_of_wave.finished() && !start_next_pass()) return nullptr;
    Lane* lane = wave + lanes_of_wave.take();
    if (lane->state != State::exited) return lane;
  }
}

[[noreturn]] void leave_for(SavedStack next) {
  SavedStack abandoned;
  switch_stack(&abandoned, next);
  __builtin_unreachable();
}

// Lanes that never wait follow one another on one stack, at the cost of a call each.
[[noreturn]] void run_lanes() {
  Stack* const stack = running->stack;
  do {
    running->stack = stack;
    launch.kernel->run_lane(launch.arguments);
    running->state = State::exited;
    running = next_lane();
  } while (running && running->state == State::unstarted);
  stack->next_free = free_stacks;
  free_stacks = stack;
  leave_for(running ? running->saved : caller);
}

SavedStack start_fiber() {
  Stack* stack = running->stack = free_stacks;
  free_stacks = stack->next_free;
  // Tops at the same place in their pages would compete for a few lines of the CPU's cache.
  const size_t stagger = (stack - stacks) % max_wave_size * 320;
  return fresh_stack(stack->range.end - stagger, run_lanes);
}

void wait(State state, int line) {
  Lane* const lane = running;
  count_step();
  lane->state = state;
  lane->line = line;
  running = next_lane();
  if (running != lane) switch_stack(&lane->saved, running->state == State::unstarted ? start_fiber() : running->saved);
}

bool gather_stacks() {
  free_stacks = nullptr;
  for (int thread = launch.threads - 1; thread >= 0; --thread) {
    Stack& stack = stacks[thread];
    if (!stack.range.size()) {
      const Range guarded = map_guarded(stack_size, page_size);
      if (!guarded.size()) return false;
      stack.range = {guarded.begin + page_size, guarded.end - page_size};
    }
    stack.next_free = free_stacks;
    free_stacks = &stack;
  }
  return true;
}

}  // namespace

void run(const Launch& wanted, Fault& result) {
  launch = wanted;
  fault = &result;
  if (!gather_stacks()) {
    result = {out_of_memory, "the system refused stacks for the lanes"};
    return;
  }
  begin_checking(launch);
  shuffling_lanes = 0;
  blocks = new_order(launch.blocks);
  start_block();
  start_wave();
  running = next_lane();

  // The host may flush subnormal numbers or trap on a NaN; a GPU knows nothing of that.
  const unsigned host_float_mode = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(default_float_mode);
  switch_stack(&caller, start_fiber());
  __builtin_ia32_ldmxcsr(host_float_mode);
}

void release_stacks() {
  for (Stack& stack : stacks) {
    if (stack.range.size()) unmap({stack.range.begin - page_size, stack.range.end + page_size});
    stack = {};
  }
}

void stop(Status status, const char* pattern, ...) {
  *fault = {status, ""};
  append(*fault, "kernel %s, block %u, thread %d: ", launch.kernel->name, block, thread_id());
  const size_t length = strlen(fault->text);
  va_list values;
  va_start(values, pattern);
  format(fault->text + length, sizeof fault->text - length, pattern, values);
  va_end(values);
  leave_for(caller);
}

void stop_for_watchdog() {
  stop(launch_timeout,
       "the block hasn't ended after %llu steps; if it isn't in an endless loop, raise AOTPACK_SIM_WATCHDOG",
       settings.watchdog_steps);
}

Range running_lane_stack() { return running->stack->range; }

int thread_id() { return number(running); }

int block_id() { return int(block); }

void barrier(int line) {
  if (!first_at_barrier) {
    first_at_barrier = running;
  } else if (first_at_barrier->line != line) {
    stop(launch_failure, "divergent barriers: it waits on line %d, and thread %d on line %d", line,
         number(first_at_barrier), first_at_barrier->line);
  }
  wait(State::at_barrier, line);
}

unsigned exchange_word(unsigned word, int mask, int line) {
  Lane* const lane = running;
  lane->offered = word;
  lane->mask = mask;
  ++shuffling_lanes;
  wait(State::at_shuffle, line);
  return lane->received;
}

}  // namespace aotpack::sim
