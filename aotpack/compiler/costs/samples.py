"""A sample of a launch's waves, and what integers come to in it. Data is unknown."""

import itertools
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from aotpack.compiler.ir import folding
from aotpack.compiler.ir.expr import Number
from aotpack.compiler.ir.operations import operation
from aotpack.interface.dtypes import DType

# One number for all, one for each sampled lane, or None for what data decides.
Lanes = Number | list[Any] | None

# Of each wave: two neighbours, which show how far apart its addresses are, and its ends, which show if it diverges.
PER_WAVE = 4

_LOGIC: dict[str, Callable[..., Any]] = {
    "select": lambda condition, if_true, if_false: if_true if condition else if_false,
    "and": min,
    "or": max,
    "require": lambda value, *_: value,
}


def apply(name: str, operands: Sequence[Lanes], source: DType, dtype: DType) -> Lanes:
    """`source` is the first operand's type."""
    if name == "select" and operands[0] is not None and not isinstance(operands[0], list):
        return operands[1 if operands[0] else 2]
    if None in operands:
        return None
    if not any(isinstance(operand, list) for operand in operands):
        numbers: Any = operands
        return _LOGIC[name](*numbers) if name in _LOGIC else folding.evaluate(name, numbers, dtype)
    if dtype.is_float or source.is_float:
        return None
    if name == "convert":
        results = list(each(operands[0]))
    elif function := _LOGIC.get(name) or operation(name).exact:
        results = list(map(function, *map(each, operands)))
    else:
        return None
    return results if dtype.holds(min(results), max(results)) else [folding.fit(result, dtype) for result in results]


def each(lanes: Lanes) -> Iterable[Any]:
    return lanes if isinstance(lanes, list) else itertools.repeat(lanes)


class Sample:
    """Spread evenly over the grid, and the same every time."""

    def __init__(self, blocks: int, threads: int, wave_size: int, waves: int) -> None:
        self.waves, self._random = waves, random.Random(0)
        self.blocks = per_lane(int((wave + self._random.random()) * blocks / waves) for wave in range(waves))
        self.threads: list[int] = []
        for fraction in self.fractions():
            first = int(fraction * -(-threads // wave_size)) * wave_size
            last = min(first + wave_size, threads) - 1
            lane = self._random.randint(first, max(first, last - 1))
            self.threads += lane, min(lane + 1, last), first, last

    def fractions(self) -> list[float]:
        """One for each wave, spread evenly from 0 to 1."""
        return [(wave + 0.5) / self.waves for wave in self._random.sample(range(self.waves), self.waves)]


def per_lane(of_waves: Iterable[Any]) -> list[Any]:
    return [value for value in of_waves for _ in range(PER_WAVE)]


def most_per_wave(lanes: list[Any]) -> list[Any]:
    return list(map(max, *(lanes[lane::PER_WAVE] for lane in range(PER_WAVE))))


@dataclass(frozen=True)
class Reach:
    """Which lanes get to a statement, and how often their waves do."""

    active: list[bool]
    runs: list[int]
    times: float  # for the average wave, which pays in full if any of its lanes is active

    @staticmethod
    def of(active: list[bool], runs: list[int]) -> "Reach":
        return Reach(active, runs, sum(itertools.compress(runs, most_per_wave(active))) / len(runs))

    def where(self, condition: Lanes, wanted: bool = True) -> "Reach":
        if condition is None:
            return self
        pairs = zip(self.active, each(condition), strict=False)
        return Reach.of([active and bool(holds) == wanted for active, holds in pairs], self.runs)

    def gap(self, offsets: Lanes, most: int) -> float:
        """The average distance between neighbours, with none counted as more than `most`."""
        if not isinstance(offsets, list):
            return 0
        lanes = (lane for lane in range(0, len(offsets), PER_WAVE) if self.active[lane] and self.active[lane + 1])
        gaps = [min(abs(offsets[lane] - offsets[lane + 1]), most) for lane in lanes]
        return sum(gaps) / max(len(gaps), 1)
