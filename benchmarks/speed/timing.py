"""The one stopwatch that times ours, the peers and the copy."""

import functools
import math
import statistics
import time
from collections.abc import Callable

import torch

_BATCH_SECONDS = 0.002  # long beside an event's resolution
_MOST_CALLS = 32  # a batch should fit in the driver's queue
_WARM_UP_BATCHES, _BATCHES = 3, 9
_SPIN_CYCLES = 1 << 22


def microseconds(call: Callable[[], object], device: str) -> float:
    """The median time of one call, in batches that run back to back.

    Each batch is queued behind a kernel that spins, so that the GPU never waits for Python.
    """
    call()
    if device == "cpu":
        started = time.perf_counter()
        call()
        return (time.perf_counter() - started) * 1e6
    _, to_queue = _batch(call, 1, head_start=0)
    calls, times = 1, []
    for _ in range(_WARM_UP_BATCHES + _BATCHES):
        seconds, to_queue = _batch(call, calls, head_start=min(1.5 * calls * to_queue + 2e-4, 0.05))
        times.append(seconds)
        calls = min(math.ceil(_BATCH_SECONDS / seconds), _MOST_CALLS)
    return statistics.median(times[_WARM_UP_BATCHES:]) * 1e6


def _batch(call: Callable[[], object], calls: int, head_start: float) -> tuple[float, float]:
    """Seconds per call on the device, and on the host."""
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    if head_start:
        torch.cuda._sleep(int(head_start * _cycles_per_second()))
    start.record()
    started = time.perf_counter()
    for _ in range(calls):
        call()
    to_queue = time.perf_counter() - started
    stop.record()
    stop.synchronize()
    return start.elapsed_time(stop) / 1e3 / calls, to_queue / calls


@functools.cache
def _cycles_per_second() -> float:
    # The first spins load the kernel and raise the clock.
    return _SPIN_CYCLES / min(_batch(lambda: torch.cuda._sleep(_SPIN_CYCLES), 1, head_start=0)[0] for _ in range(3))
