// Blocks that have started and are waiting for others. Each is a copy of its lanes, their stacks and its shared memory.
#pragma once

namespace aotpack::sim {

unsigned suspended_blocks();

// Puts the running block at the back of the queue. False if the host is out of memory.
bool suspend_block();

// Makes the one at the front the running block.
void resume_block();

void drop_suspended_blocks();

}  // namespace aotpack::sim
