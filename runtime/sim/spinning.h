// Tells when a wave is waiting for another, and when all are waiting for ever.
#pragma once

#include "block.h"

namespace aotpack::sim {

// The running lane is about to use memory by which lanes may signal one another.
void note_poll(Range memory);
void note_write(Range memory);

// The running lane is at the end of a loop's body, and `frames` hold all that it knows.
void note_loop_end(Range frames);

// Something has happened that a spinning lane might be waiting for.
void note_change();

// A block has started or ended.
void note_progress();

// Asked each time that a wave has been round a loop.
bool should_give_way(const Lane& spinner);

// While a deadlock is suspected, every write must be noted.
extern bool is_watching;

// Asked each time that a block has spun. Stops the launch if the resident ones are going round in a circle.
void check_for_deadlock(const Lane& spinner, unsigned residents, unsigned unstarted);

}  // namespace aotpack::sim
