"""The time that a machine takes over a kernel: that of its busiest part, stretched where too few threads hide waits."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from aotpack.targets.machines import Machine

_MAX_BLOCKS = 32
# Fitted to the times of many plans on an H200; docs/speed.md has how well.
_PIPES_OVERLAP, _PARTS_OVERLAP = 5, 4
_ISSUED = ("float", "integer")
_WAIT_US = 0.85
_BUSY_THREADS = 128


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
    waits: float = 1  # how often a thread waits for memory, one after another


@dataclass(frozen=True)
class Prediction:
    microseconds: float
    bound: str  # "memory", "cache", "latency", "launch", or one of `Machine.rates`
    bound_microseconds: float


def resident_blocks(work: Work, machine: Machine) -> int:
    """On one unit, at once."""
    by_registers = machine.register_kib * 256 // (-(-work.registers // 8) * 8 * work.threads)
    by_shared = machine.shared_kib * 1024 // (work.shared_bytes + 1024)
    return max(min(machine.threads // work.threads, by_registers, by_shared, _MAX_BLOCKS), 1)


def busy_clocks(pipes: Mapping[str, float], machine: Machine) -> float:
    """Of one unit, for one thread."""
    clocks = {pipe: count / machine.rates[pipe] for pipe, count in pipes.items()}
    if machine.target.vendor == "nvidia":  # its shared memory is a part of its first cache
        clocks["cached"] = clocks.get("cached", 0) + clocks.pop("shared", 0)
    # Every instruction is issued, so that isn't a part beside the others.
    return max(
        _together((time for pipe, time in clocks.items() if pipe not in _ISSUED), _PIPES_OVERLAP), *clocks.values(), 0
    )


def predict(work: Work, machine: Machine) -> Prediction:
    resident = resident_blocks(work, machine)
    per_unit = work.blocks / min(machine.units, max(work.blocks, 1))
    lanes = per_unit * work.threads
    times = {pipe: lanes * count / machine.rates[pipe] / machine.gigahertz / 1e3 for pipe, count in work.pipes.items()}
    arithmetic = lanes * busy_clocks(work.pipes, machine) / machine.gigahertz / 1e3
    times["memory"] = work.bytes / machine.memory_gbs / 1e3
    times["cache"] = work.cache_bytes / machine.cache_gbs / 1e3
    # A block that has the unit to itself still waits for memory, and for each instruction's result.
    alone = work.waits * _WAIT_US + arithmetic / max(per_unit, 1) * max(_BUSY_THREADS / work.threads, 1)
    times["latency"] = (per_unit / resident + 0.5 if per_unit > resident else 1) * alone
    total = _together([arithmetic, times["memory"], times["cache"], times["latency"]], _PARTS_OVERLAP)
    times["launch"] = machine.launch_us
    bound = max(times, key=times.__getitem__)
    return Prediction(total + machine.launch_us, bound, times[bound])


def _together(times: Iterable[float], overlap: float) -> float:
    """From their sum, with an `overlap` of 1, toward the longest."""
    return math.pow(sum(time**overlap for time in times), 1 / overlap)
