"""Joins neighbouring stages into one kernel's worth of work: several values at each point of one set of axes."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from aotpack.ir import build
from aotpack.ir.expr import Axis, Const, Expr, Reduce, Tensor, children, reads, walk
from aotpack.ir.facts import is_geometric
from aotpack.ir.program import Program, Stage, Write
from aotpack.scheduling.fusion import inline, long_reduction, tree_size
from aotpack.scheduling.grid import Job

_MAX_STAGES = 24
_MAX_NODES = 2500
_MAX_TAPS = 4096
# A producer with far fewer points than its reader, such as a table of weights, is better computed once.
_MAX_UPSAMPLING = 4


@dataclass(frozen=True)
class Group:
    stages: tuple[Stage, ...]
    axes: tuple[Axis, ...]
    values: dict[Tensor, Expr]  # what reaches memory; the other stages are inlined in these
    recomputes: bool  # whether an inlined stage is needed at several points, or by other tiles

    @property
    def has_long_reduction(self) -> bool:
        return any(map(long_reduction, self.stages))


def count_points(axes: Sequence[Axis]) -> int:
    """Of axes with fixed ranges."""
    return math.prod(max(build.integer(build.sub(axis.stop, axis.start)) or 0, 0) for axis in axes)


def groups(job: Job) -> Iterator[Group]:
    """The runs that start with the job's stage, longest first."""
    later = (job.stage, *job.following)
    run = list(_inlined(itertools.takewhile(_is_local, later[:_MAX_STAGES]), job.program))
    for count in range(len(run), 0, -1):
        last, recomputes = run[count - 1]
        wanted = job.needed_after(count)
        stored = [stage for stage, _ in run[:count] if stage.target in wanted]
        if stored and all(_extents(stage) == _extents(last) for stage in stored):
            values = {
                stage.target: build.substitute(stage.value, dict(zip(stage.indices, last.indices, strict=True)))
                for stage in stored
            }
            yield Group(later[:count], last.axes, values, recomputes)


def _is_local(stage: Stage) -> bool:
    def is_fixed(axes: Sequence[Axis]) -> bool:
        return 0 < count_points(axes) <= _MAX_TAPS and all(isinstance(axis.start, Const) for axis in axes)

    windows = (node.axes for node in walk(stage.value) if isinstance(node, Reduce))
    return stage.write is Write.DEFINE and bool(stage.axes) and all(map(is_fixed, windows))


def _inlined(stages: Iterable[Stage], program: Program) -> Iterator[tuple[Stage, bool]]:
    """Each stage with the earlier ones inlined, for as long as that is sensible; and whether any so far recomputes."""
    producers: dict[Tensor, Stage] = {}
    recomputes = False
    for stage in stages:
        uses = [read for read in reads(stage.value) if read.tensor in producers]
        sources = [producers[read.tensor] for read in uses]
        terms = (node.term for node in walk(stage.value) if isinstance(node, Reduce))
        in_windows = [read for read in reads(*terms) if read.tensor in producers]
        if (
            not all(is_geometric(index) for read in uses for index in read.indices)
            or any(program.points(source.axes) * _MAX_UPSAMPLING < program.points(stage.axes) for source in sources)
            or sum(tree_size(source.value) for source in sources) > _MAX_NODES
            or any(_taps(stage.value) * _taps(producers[read.tensor].value) > _MAX_TAPS for read in in_windows)
        ):
            return
        recomputes |= any(read.indices != stage.indices for read in uses)
        for source in dict.fromkeys(sources):
            stage = inline(source, stage, program)
        producers[stage.target] = stage
        yield stage, recomputes


def _taps(expr: Expr) -> int:
    """Windows inside windows multiply."""
    nodes = walk(expr, enter=lambda node: () if isinstance(node, Reduce) else children(node))
    return max((count_points(node.axes) * _taps(node.term) for node in nodes if isinstance(node, Reduce)), default=1)


def _extents(stage: Stage) -> list[Expr]:
    return [axis.stop for axis in stage.axes]
