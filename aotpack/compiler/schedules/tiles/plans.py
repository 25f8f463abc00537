"""A kernel's plan, as data: a block's tile, the stages that it keeps in shared memory, and the passes that fill it."""

import functools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from aotpack.compiler.costs.model import Work
from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Expr
from aotpack.compiler.schedules.tiles import banks
from aotpack.compiler.schedules.tiles.banks import Rows, pack_for
from aotpack.compiler.schedules.tiles.counting import WAVE, Usage, slow_turns
from aotpack.compiler.schedules.tiles.forms import Rational, Span, expand
from aotpack.compiler.schedules.tiles.regions import Loop, Region, Scope, Task
from aotpack.compiler.schedules.tiles.rows import WIDEST, WORD
from aotpack.compiler.schedules.tiles.stages import Graph, Stage

_SECTOR = 32  # bytes; the least that a cache moves
_BLOCK_SETUP = 22  # instructions, for each axis
_BARRIER_WAIT = 0.15  # of a wait for memory


@dataclass(frozen=True, eq=False)
class Pass:
    """A block's threads share out the tiles that cover some spans, whose bases are in the block's origins."""

    task: Task
    usage: Usage
    spans: tuple[Span, ...]
    within: Scope | None = None  # a loop of the last pass, if this one runs in each turn of it

    @functools.cached_property
    def counts(self) -> list[int]:
        return [span.count // size for span, size in zip(self.spans, self.task.tile.sizes, strict=True)]

    @functools.cached_property
    def items(self) -> int:
        return math.prod(self.counts)

    @property
    def lanes(self) -> int:
        """Its tiles along a row."""
        return next((count for count in reversed(self.counts) if count > 1), 1)

    @property
    def first_row_axis(self) -> int:
        return max(len(self.spans) - 1 - self.task.tile.whole[-1], 0)

    @functools.cached_property
    def firsts(self) -> dict[Expr, Span]:
        """Where its first tile's origins are."""
        return {origin: Span(span.base, span.low, span.low) for origin, span in self.starts.items()}

    @functools.cached_property
    def pitches(self) -> list[int]:
        """Of its stages in shared memory, in elements: the whole, and then each axis's. Rows start on whole packs."""
        pitches, pitch = [], 1
        pack = WIDEST // min(stage.tensor.dtype.size for stage in self.task.outputs)
        for axis in reversed(range(len(self.spans))):
            pitches.append(pitch)
            pitch *= self.spans[axis].count
            pitch += -pitch % pack if axis == self.first_row_axis else 0
        return [pitch, *reversed(pitches)]

    @functools.cached_property
    def starts(self) -> dict[Expr, Span]:
        """Where its tiles' origins are."""
        tiles = zip(self.task.origins, self.spans, self.task.tile.sizes, strict=True)
        return {origin: Span(span.base, span.low, span.high - size + 1) for origin, span, size in tiles}

    def reach(self, region: Region) -> list[Span]:
        """What all its threads together read of a region, in one turn of any loops."""
        return [expand(span, self.starts) for span in region.spans]

    def rows_in(self, home: "Pass", spans: Sequence[Span], size: int) -> Rows:
        """Of a thread's region, where `home` has filled shared memory with elements of this size."""
        row = len(spans) - 1
        while (
            row > home.first_row_axis
            and not spans[row].base
            and (spans[row].low, spans[row].high) == (home.spans[row].low, home.spans[row].high)
        ):
            row -= 1
        strides = dict(zip(self.task.origins, self.task.tile.sizes, strict=True))
        steps: dict[Expr, Rational] = dict.fromkeys(self.task.origins, 0)
        start: Rational = 0
        for span, own, pitch in zip(spans, home.spans, home.pitches[1:], strict=True):
            first = expand(Span(span.base, span.low, span.low), self.firsts)
            start += (first.low - own.low) * pitch
            for symbol, count in span.base.items():
                if symbol in strides:
                    steps[symbol] += count * strides[symbol] * pitch
            for symbol, count in first.base.items():
                if symbol not in own.base:  # a loop's variable
                    loop = self.task.loops.get(symbol)
                    steps[symbol] = steps.get(symbol, 0) + count * pitch * (loop.step if loop else 1)
                    start += count * pitch * (build.integer(loop.axis.start) or 0) if loop else 0
        width = math.prod(span.count for span in spans[row:])
        moving = [
            int(step)
            for symbol, step in steps.items()
            if symbol not in strides or self.counts[self.task.origins.index(symbol)] > 1
        ]
        others = [pitch for span, pitch in zip(spans[:row], home.pitches[1:], strict=False) if span.count > 1]
        pack = pack_for(width, size, [*moving, *others])
        return Rows(
            len(spans) - row,
            width,
            pack,
            int(start) % pack,
            tuple(int(steps[origin]) * size for origin in self.task.origins),
        )

    def shared_traffic(self, homes: Mapping[Stage, "Pass"]) -> tuple[float, float]:
        """For one tile: the instructions, and the clocks of a wave."""
        task, instructions, clocks = self.task, 0.0, 0.0
        reads = ((region.stage, region.spans, region.scope.turns) for region in task.regions if region.is_copy)
        writes = ((stage, task.spans, 1) for stage in task.outputs if homes.get(stage) is self)
        for stage, spans, turns in (*reads, *writes):
            size = stage.tensor.dtype.size
            rows = self.rows_in(homes[stage], spans, size)
            accesses = turns * math.prod(span.count for span in spans) // rows.width * rows.packs
            instructions += accesses * (1 + rows.pack * (size < WORD < rows.pack * size))
            clocks += accesses * banks.clocks(tuple(self.counts), rows.steps, rows.pack * size)
        return instructions, clocks


def over_turns(spans: Sequence[Span], loops: Mapping[Expr, Loop]) -> list[Span]:
    """In all the turns together. A loop whose start the call decides stays in the base, with its typical length."""
    if not any(symbol in loops for span in spans for symbol in span.base):
        return list(spans)
    turns = {}
    for var, loop in loops.items():
        start, last = build.integer(loop.axis.start), (max(loop.turns, 1) - 1) * loop.step
        turns[var] = Span({}, start, start + last) if start is not None and loop.is_fixed else Span({var: 1}, 0, last)
    return [expand(span, turns) for span in spans]


@dataclass(frozen=True, eq=False)
class Plan:
    graph: Graph
    threads: int
    phases: tuple[tuple[Pass, ...], ...]  # in order, with a barrier between them; the last writes the results

    @property
    def last(self) -> Pass:
        return self.phases[-1][0]

    @functools.cached_property
    def passes(self) -> list[Pass]:
        return [each for phase in self.phases for each in phase]

    @functools.cached_property
    def homes(self) -> dict[Stage, Pass]:
        return {stage: each for each in self.passes[:-1] for stage in each.task.outputs}

    @property
    def shared_bytes(self) -> int:
        return sum(stage.tensor.dtype.size * home.pitches[0] for stage, home in self.homes.items())

    @functools.cached_property
    def work(self) -> Work:
        graph, last = self.graph, self.last
        blocks = math.prod(-(-extent // span.count) for extent, span in zip(graph.extents, last.spans, strict=True))
        pipes: dict[str, float] = defaultdict(float, issue=_BLOCK_SETUP * len(graph.axes))
        cached = waits = 0.0
        for each in self.passes:
            turns = each.within.turns if each.within else 1
            share = -(-each.items // WAVE) * WAVE / self.threads * turns
            if each is last:  # some of the waves that are past the end do nothing
                share *= (1 + math.prod(graph.extents) / blocks / math.prod(span.count for span in each.spans)) / 2
            for pipe, count in each.usage.pipes_with(each.lanes).items():
                pipes[pipe] += share * count
            instructions, clocks = each.shared_traffic(self.homes)
            pipes["issue"] += share * instructions
            pipes["shared"] += share * clocks
            fetched = {
                region: each.reach(region) for region in each.task.regions if region.stage.fetch and not region.is_copy
            }
            slow = max((slow_turns(spans, last.task.loops, turns) for spans in fetched.values()), default=1)
            waits += -(-each.items // self.threads) * each.usage.waits * slow
            waits += _BARRIER_WAIT * turns * (each is not last)
            loops = {**each.task.loops, **last.task.loops}
            cached += sum(_bytes(over_turns(spans, loops), region) for region, spans in fetched.items())
        registers = max(each.usage.registers + last.usage.carried * bool(each.within) for each in self.passes)
        cached = blocks * cached + graph.written_bytes
        return Work(blocks, self.threads, registers, self.shared_bytes, pipes, graph.bytes, cached, waits)


def _bytes(spans: Sequence[Span], region: Region) -> int:
    assert region.stage.fetch
    fetch, size = region.stage.fetch, region.stage.tensor.dtype.size
    width = math.prod(span.count for span in spans[-fetch.row_axes :]) * size
    if fetch.is_gather:  # neighbours mostly choose the same rows
        return math.prod(span.count for span in spans[: -fetch.row_axes] if span.base) * width
    return math.prod(span.count for span in spans[: -fetch.row_axes]) * (width + _SECTOR * bool(width % _SECTOR))
