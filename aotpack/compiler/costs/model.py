"""The time that a machine takes over a kernel: that of its busiest part, stretched where too few threads hide waits."""

from collections.abc import Mapping
from dataclasses import dataclass

from aotpack.targets.machines import Machine


@dataclass(frozen=True)
class Work:
    """One launch."""

    blocks: int
    threads: int  # of a block
    registers: int  # of a thread
    shared_bytes: int  # of a block
    pipes: Mapping[str, float]  # for each of `Machine.rates`, what one thread asks of it
    bytes: int  # of the tensors that it reads and writes, each counted once
    cache_bytes: float = 0  # that all its blocks ask of the last cache, if that is more


@dataclass(frozen=True)
class Prediction:
    microseconds: float
    bound: str  # "memory", "cache", "launch", or one of `Machine.rates`
    bound_microseconds: float


def predict(work: Work, machine: Machine) -> Prediction:
    lanes = work.blocks * work.threads / min(machine.units, max(work.blocks, 1))
    times = {pipe: lanes * count / machine.rates[pipe] / machine.gigahertz / 1e3 for pipe, count in work.pipes.items()}
    times["memory"] = work.bytes / machine.memory_gbs / 1e3
    times["cache"] = work.cache_bytes / machine.cache_gbs / 1e3
    times["launch"] = machine.launch_us
    bound = max(times, key=times.__getitem__)
    return Prediction(times[bound] + machine.launch_us * (bound != "launch"), bound, times[bound])
