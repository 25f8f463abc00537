"""Recognises a transposing map, and widens its two axes as far as the call's strides allow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from aotpack.ir import build
from aotpack.ir.expr import Axis, Expr, Read, Var, eager_children, reads, walk
from aotpack.ir.loops import Assign
from aotpack.ir.program import Stage, Write
from aotpack.scheduling import access
from aotpack.scheduling.block import Block
from aotpack.scheduling.fusion import long_reduction
from aotpack.scheduling.grid import Job


@dataclass(frozen=True)
class Transpose:
    loaded: Axis  # the axis that the transposed reads run along
    stored: Axis  # and the one that the target does
    others: tuple[Axis, ...]
    parts: tuple[Expr, ...]  # the largest parts of the value that are best computed along `loaded`


@dataclass(frozen=True)
class Variant:
    suits: Expr
    launch: Callable[[Job], None]


def find(job: Job) -> Transpose | None:
    stage = job.stage
    if stage.write is not Write.DEFINE or len(stage.axes) < 2 or long_reduction(stage):
        return None
    *leading, stored = stage.axes
    moving = {axis.var for axis in stage.axes if build.integer(axis.stop) != 1}
    for loaded in reversed(leading):
        # A read that leaves out an axis is of something small, which the cache serves in any order.
        crossing = {
            read
            for read in access.streams(stage.value)
            if _runs_along(read, loaded.var, stored.var) and moving <= access.direct_variables(*read.indices)
        }
        if {loaded.var, stored.var} <= moving and (parts := _parts(stage, crossing, loaded.var, stored.var)):
            return Transpose(loaded, stored, tuple(axis for axis in leading if axis is not loaded), parts)
    return None


def _runs_along(read: Read, along: Var, across: Var) -> bool:
    last, leading = access.direct_variables(*read.indices[-1:]), access.direct_variables(*read.indices[:-1])
    return along in last and along not in leading and across in leading and across not in last


def _parts(stage: Stage, crossing: set[Read], loaded: Var, stored: Var) -> tuple[Expr, ...]:
    def is_part(node: Expr) -> bool:
        inside = reads(node)
        return not crossing.isdisjoint(inside) and not any(_runs_along(read, stored, loaded) for read in inside)

    return tuple(filter(is_part, walk(stage.value, enter=lambda node: () if is_part(node) else eager_children(node))))


def merged_extents(job: Job, transpose: Transpose) -> access.Extents:
    """Each of the two axes takes in those that come before it in every tensor, as a picture's rows do its columns."""
    extents = job.extents(job.stage.axes)
    accesses = reads(job.stage.value, Read(job.stage.target, job.stage.indices))
    indices = (index for read in accesses for index in read.indices if not isinstance(index, Var))
    only_indices = set(extents) - access.direct_variables(job.stage.value, *indices)

    def places(var: Var) -> list[tuple[Read, int]]:
        return [(read, at) for read in accesses for at, index in enumerate(read.indices) if index is var]

    def absorb(block: Block, run: Sequence[Var], counts: Mapping[Var, Var], back: int) -> None:
        count, outer = counts[run[0]], counts[run[back]]
        strides = [(block.memory.layout(read.tensor).strides, at) for read, at in places(run[0])]
        dense = (build.equal(stride[at - back], build.mul(stride[at], count)) for stride, at in strides)
        with block.when(build.all_of(*dense)) as inside:
            inside.emit(Assign(count, build.mul(count, outer)), Assign(outer, build.const(1)))
            if back + 1 < len(run):
                absorb(inside, run, counts, back + 1)

    for axis in (transpose.loaded, transpose.stored):
        run = [axis.var]
        for other in reversed(transpose.others):
            before = [(read, at - 1) for read, at in places(run[-1])]
            if {axis.var, other.var} <= only_indices and places(other.var) == before:
                run.append(other.var)
        if len(run) > 1:
            counts = {var: job.host.variable(f"{var.name}_count", extents[var]) for var in run}
            absorb(job.host, run, counts, 1)
            extents |= counts
    return extents
