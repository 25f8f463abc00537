// The order in which blocks, waves and lanes run.
#pragma once

#include "platform.h"

namespace aotpack::sim {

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
  bool has_given(unsigned place) const {
    const unsigned odd = count / 2, turn = place % 2 ? odd - (place + 1) / 2 : odd + place / 2;
    return (backwards ? count - 1 - turn : turn) < done;
  }
};

// The direction changes from one use to the next, and is the same in every run of a program.
inline Order new_order(unsigned count) {
  static uint64_t state;
  state = state * 6364136223846793005 + 1442695040888963407;
  return {count, 0, state >> 63 != 0};
}

// Blocks come out of order until one has to wait. It may be waiting for an earlier one, which a GPU would have started
// by now, so the rest come in order.
struct BlockOrder {
  Order shuffled;
  unsigned done, lowest;
  bool rising;

  bool finished() const { return done == shuffled.count; }
  unsigned take() {
    ++done;
    if (!rising) return shuffled.take();
    while (shuffled.has_given(lowest)) ++lowest;
    return lowest++;
  }
};

}  // namespace aotpack::sim
