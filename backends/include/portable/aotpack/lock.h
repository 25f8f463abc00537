// A lock that the lanes of one wave can contend for. It needs only <hip/hip_runtime.h> or <cuda_runtime.h> before it,
// so hipcc and nvcc take it too.
//
//   aotpack::with_lock(&locks[bin], [&] { totals[bin] += value; });
//
// With the usual `while (atomicCAS(lock, 0, 1)) {}`, the lane that wins waits at the loop's end for the others of its
// wave, and they wait for it. Here the winner works and lets go inside the loop.
#pragma once

namespace aotpack {

// `lock` is a word of global or shared memory, zero while it's free. `work` sees what earlier holders wrote. It must
// not wait for other threads, with a barrier or another lock that they may hold.
template <typename Word, typename Work>
__device__ inline void with_lock(Word* lock, Work&& work) {
#ifdef __CUDACC__
  const unsigned callers = __activemask();
#endif
  // The vote makes the lanes leave together. Without it, a compiler may move the work out of the loop.
  for (bool waiting = true;;) {
    if (waiting && atomicCAS(lock, Word(0), Word(1)) == 0) {
      __threadfence();
      work();
      __threadfence();
      atomicExch(lock, Word(0));
      waiting = false;
    }
#ifdef __CUDACC__
    if (!__any_sync(callers, waiting)) return;
#else
    if (!__any(waiting)) return;
#endif
  }
}

}  // namespace aotpack
