"""Recognises a transposing map, and widens its two axes as far as the call's strides allow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Axis, Expr, Read, Var, eager_children, reads, walk
from aotpack.compiler.ir.loops import Assign
from aotpack.compiler.ir.program import Equation, Write
from aotpack.compiler.ir.streams import direct_variables, streams
from aotpack.compiler.lowering import access
from aotpack.compiler.lowering.block import Block
from aotpack.compiler.lowering.grid import Job
from aotpack.compiler.rewrites.fusion import long_reduction

_MAX_CHANNELS = 4


@dataclass(frozen=True)
class Transpose:
    loaded: Axis  # the axis that the transposed reads run along
    stored: Axis  # and the one that the target does
    channel: Axis | None  # a short last axis that stays last, so that whole pixels are transposed
    others: tuple[Axis, ...]
    parts: tuple[Expr, ...]  # the largest parts of the value that are best computed along `loaded`

    @property
    def depth(self) -> int:
        return (self.channel and build.integer(self.channel.stop)) or 1


@dataclass(frozen=True)
class Variant:
    suits: Expr
    launch: Callable[[Job], None]


def find(job: Job) -> Transpose | None:
    equation = job.equation
    if equation.write is not Write.DEFINE or len(equation.axes) < 2 or long_reduction(equation):
        return None
    *leading, last = equation.axes
    has_channels = len(leading) > 1 and 0 < (build.integer(last.stop) or 0) <= _MAX_CHANNELS
    return _find(equation, equation.axes, None) or (_find(equation, leading, last) if has_channels else None)


def _find(equation: Equation, axes: Sequence[Axis], channel: Axis | None) -> Transpose | None:
    *leading, stored = axes
    moving = {axis.var for axis in axes if build.integer(axis.stop) != 1}

    def runs_along(read: Read, along: Axis, across: Axis) -> bool:
        indices = read.indices
        if channel and direct_variables(*indices[-1:]) == {channel.var}:
            indices = indices[:-1]
        last, before = direct_variables(*indices[-1:]), direct_variables(*indices[:-1])
        return along.var in last - before and across.var in before - last

    def parts(loaded: Axis) -> tuple[Expr, ...]:
        sources = list(streams(equation.value))
        straight = {read for read in sources if runs_along(read, stored, loaded)}
        # A read that leaves out an axis is of something small, which the cache serves in any order.
        whole = (read for read in sources if moving <= direct_variables(*read.indices))
        crossing = {read for read in whole if runs_along(read, loaded, stored)}

        def is_part(node: Expr) -> bool:
            return not crossing.isdisjoint(reads(node)) and straight.isdisjoint(reads(node))

        nodes = walk(equation.value, enter=lambda node: () if is_part(node) else eager_children(node))
        return tuple(filter(is_part, nodes))

    for loaded in reversed(leading):
        if {loaded.var, stored.var} <= moving and (found := parts(loaded)):
            return Transpose(loaded, stored, channel, tuple(axis for axis in leading if axis is not loaded), found)
    return None


def merged_extents(job: Job, transpose: Transpose) -> access.Extents:
    """Each of the two axes takes in those that come before it in every tensor, as a picture's rows do its columns."""
    extents = job.extents(job.equation.axes)
    accesses = reads(job.equation.value, Read(job.equation.target, job.equation.indices))
    indices = (index for read in accesses for index in read.indices if not isinstance(index, Var))
    only_indices = set(extents) - direct_variables(job.equation.value, *indices)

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
