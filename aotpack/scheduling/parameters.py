"""What can be tuned in a schedule. Every choice gives right results."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Parameters:
    threads: int = 256  # per block: a power of two, from 64 to 1024
    pack_bytes: int = 16  # the widest access
    # A reduction is split until it has this many threads per compute unit, or they have this few accesses each.
    threads_per_unit: int = 4096
    accesses_per_thread: int = 4
