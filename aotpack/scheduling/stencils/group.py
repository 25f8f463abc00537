"""Joins neighbouring stages into one kernel's worth of work: several values at each point of one set of axes."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from aotpack.ir import build
from aotpack.ir.expr import Axis, Const, Expr, Read, Reduce, Tensor, reads, walk
from aotpack.ir.facts import is_geometric
from aotpack.ir.program import Stage, Write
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
    run = list(itertools.takewhile(_is_local, later[:_MAX_STAGES]))
    for count in range(len(run), 0, -1):
        read_later = {read.tensor for stage in later[count:] for read in reads(*stage.expressions)}
        if group := _join(run[:count], read_later | set(job.program.outputs), job):
            yield group


def _is_local(stage: Stage) -> bool:
    windows = (node.axes for node in walk(stage.value) if isinstance(node, Reduce))
    fixed = all(
        0 < count_points(axes) <= _MAX_TAPS and all(isinstance(a.start, Const) for a in axes) for axes in windows
    )
    return stage.write is Write.DEFINE and bool(stage.axes) and fixed


def _join(run: Sequence[Stage], stored: set[Tensor], job: Job) -> Group | None:
    last, program = run[-1], job.program
    extents = [axis.stop for axis in last.axes]
    members = list(run)
    recomputes = False
    for position, stage in enumerate(run):
        producer = members[position]
        if stage.target in stored and [axis.stop for axis in stage.axes] != extents:
            return None
        for index in range(position + 1, len(run)):
            uses = [read for read in reads(members[index].value) if read.tensor is stage.target]
            if uses:
                too_few = program.points(stage.axes) * _MAX_UPSAMPLING < program.points(last.axes)
                if too_few or not all(map(_is_regular, uses)) or len(uses) * tree_size(producer.value) > _MAX_NODES:
                    return None
                recomputes |= any(read.indices != members[index].indices for read in uses)
                members[index] = inline(producer, members[index], program)
    values = {
        stage.target: build.substitute(stage.value, dict(zip(stage.indices, last.indices, strict=True)))
        for stage in members
        if stage.target in stored
    }
    return Group(tuple(run), last.axes, values, recomputes) if values else None


def _is_regular(read: Read) -> bool:
    return all(map(is_geometric, read.indices))
