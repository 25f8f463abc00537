"""How a pass's threads reach a stage in shared memory: in which packs, and with which conflicts between banks."""

import functools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from aotpack.compiler.schedules.tiles.rows import WIDEST, WORD

BANKS = 32


@dataclass(frozen=True)
class Rows:
    """A region's last few axes are one run of memory, which starts `skew` elements into an aligned pack."""

    axes: int
    width: int
    pack: int
    skew: int
    steps: tuple[int, ...]  # bytes between one tile and the next, along each axis of the pass

    @property
    def packs(self) -> int:
        return -(-(self.skew + self.width) // self.pack)


def pack_for(width: int, size: int, steps: Sequence[int]) -> int:
    """In elements, for a row whose start moves by multiples of these many."""
    aligned = max(math.gcd(WIDEST, *(step * size for step in steps)) // size, 1)
    return min(aligned, 1 << (width - 1).bit_length())


@functools.lru_cache(maxsize=1 << 12)
def clocks(counts: tuple[int, ...], steps: tuple[int, ...], pack_bytes: int) -> float:
    """For one access by 32 threads, whose tiles are in row-major order. Threads that want one word share it."""

    def first_word(thread: int) -> int:
        place = 0
        for count, step in zip(reversed(counts), reversed(steps), strict=True):
            thread, digit = divmod(thread, count)
            place += digit * step
        return place // WORD

    together = BANKS * WORD // max(pack_bytes, WORD)
    # The second wave shows what happens where a row of tiles ends in the middle of one.
    groups = ({*map(first_word, range(first, first + together))} for first in range(0, 2 * BANKS, together))
    return sum(max(Counter(word % BANKS for word in words).values()) for words in groups) / 2
