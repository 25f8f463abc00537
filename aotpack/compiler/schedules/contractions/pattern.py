"""Recognises a sum of products as a matrix product, and finds how each operand lies in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import (
    Axis,
    Const,
    Expr,
    Fold,
    Named,
    Op,
    Read,
    Reduce,
    Var,
    always_evaluated,
    variables,
    walk,
)
from aotpack.compiler.ir.program import Write
from aotpack.compiler.ir.streams import direct_variables, streams, strided_reads
from aotpack.compiler.lowering import access
from aotpack.compiler.lowering.grid import Job
from aotpack.compiler.rewrites.fusion import is_window
from aotpack.interface.dtypes import DType

# At typical sizes under these, most of any tile would be padding.
_MIN_SHORT_SIDE = 3
_MIN_LONG_SIDE = 16
_MIN_DEPTH = 16


@dataclass(frozen=True)
class Operand:
    """One factor, as a matrix of lines by depth. It is 0 where `guard` fails."""

    name: str
    guard: Expr
    value: Expr
    lines: tuple[Axis, ...]  # the equation's axes that only this operand has
    runs_along_depth: bool  # in memory; or else along the last of `lines`
    packable: tuple[Read, ...]  # the reads that can be fetched a pack at a time in that direction

    @property
    def is_plain(self) -> bool:
        """Whether its packs are memory's own, with nothing to compute."""
        return self.value in self.packable and self.guard is build.TRUE

    @property
    def packs_along_depth(self) -> bool:
        """Elements that are fetched one by one can be grouped either way, and this way they share their line."""
        return self.runs_along_depth or not self.packable


@dataclass(frozen=True)
class Contraction:
    reduction: Reduce
    left: Operand
    right: Operand  # has the output's last axis, unless both have
    batch: tuple[Axis, ...]
    depth: tuple[Axis, ...]  # the summed axes that tiles cut up
    taps: tuple[Axis, ...]  # the other summed axes: a step has one point of them

    @property
    def element(self) -> DType:
        return self.left.value.dtype


def recognise(job: Job) -> Contraction | None:
    equation = job.equation
    long = [node for node in walk(equation.value) if isinstance(node, Reduce) and not is_window(node)]
    for reduction in always_evaluated(equation.value):
        if not isinstance(reduction, Reduce) or equation.write is not Write.DEFINE or set(long) - {reduction}:
            continue
        if (factors := _factors(reduction)) is None or not are_matrices(job, reduction, *factors):
            continue
        left, right = factors
        if left.dtype is DType.FLOAT16 and may_be_repeated(equation.value, reduction):
            continue
        if equation.axes and equation.axes[-1].var in variables(left):
            left, right = right, left
        rows, columns = _own_axes(equation.axes, left, right), _own_axes(equation.axes, right, left)
        depth = _depth_axes(job, reduction)
        rows = tuple(sorted(rows, key=lambda axis: _runs_along(left, axis.var)))
        return Contraction(
            reduction,
            _operand(job, "left", left, rows, depth, reduction),
            _operand(job, "right", right, columns, depth, reduction),
            batch=tuple(axis for axis in equation.axes if axis not in rows + columns),
            depth=depth,
            taps=tuple(axis for axis in reduction.axes if axis not in depth),
        )
    return None


def are_matrices(job: Job, reduction: Reduce, left: Expr, right: Expr) -> bool:
    """Whether each has axes of its own, and at the typical sizes, enough points to fill a tile."""
    sides = (_own_axes(job.equation.axes, left, right), _own_axes(job.equation.axes, right, left))
    short_side, long_side = sorted(map(job.program.points, sides))
    depth = job.program.points(reduction.axes)
    return short_side >= _MIN_SHORT_SIDE and long_side >= _MIN_LONG_SIDE and depth >= _MIN_DEPTH


def _factors(reduction: Reduce) -> tuple[Expr, Expr] | None:
    """In the type that they are multiplied in; a product of two float16s is exact in float32."""
    match reduction.fold, reduction.term:
        case Fold.SUM, Op("mul", (Op("convert", (left,)), Op("convert", (right,))), DType.FLOAT32) if (
            left.dtype is right.dtype is DType.FLOAT16
        ):
            return left, right
        case Fold.SUM, Op("mul" | "wrap_mul", (left, right)):
            return left, right
        case Fold.SUM, Op("convert", (Op("mul" | "wrap_mul", (left, right)),), DType.INT64 | DType.UINT64):
            return left, right
    return None


def may_be_repeated(value: Expr, reduction: Reduce) -> bool:
    """A window can be inlined in several places, which must agree to the bit. Only a plain loop's order does."""
    return is_window(reduction) and any(isinstance(node, Named) and reduction in walk(node) for node in walk(value))


def _own_axes(axes: Sequence[Axis], factor: Expr, other: Expr) -> tuple[Axis, ...]:
    own = variables(factor) - variables(other)
    return tuple(axis for axis in axes if axis.var in own)


def _runs_along(expr: Expr, var: Var) -> int:
    return sum(var in direct_variables(*read.indices[-1:]) for read in streams(expr))


def _depth_axes(job: Job, reduction: Reduce) -> tuple[Axis, ...]:
    """One axis where one is long enough, so that a thread needs no division to find its elements."""
    lengths = {axis: job.program.points((axis,)) for axis in reduction.axes}
    long = [axis for axis in reduction.axes if lengths[axis] >= _MIN_DEPTH]
    if not long or is_window(reduction):
        return reduction.axes
    return (max(long, key=lambda axis: (_runs_along(reduction.term, axis.var), lengths[axis])),)


def _operand(
    job: Job, side: str, factor: Expr, lines: tuple[Axis, ...], depth: tuple[Axis, ...], reduction: Reduce
) -> Operand:
    along_depth = strided_reads(factor, lines[-1].var) >= strided_reads(factor, depth[-1].var)
    along = depth[-1] if along_depth else lines[-1]
    guard, value = _without_padding(factor, depth if along_depth else (along,))
    plain_axis = not along_depth or (len(depth) == 1 and build.integer(along.start) == 0)
    packable = access.packable_reads(value, along.var, job.facts.within(reduction.axes)) if plain_axis else None
    if not packable:
        guard, value = _without_padding(factor, depth)
    name = next((read.tensor.name for read in streams(factor)), side)
    return Operand(name, guard, value, lines, along_depth, tuple(packable or ()))


def _without_padding(factor: Expr, along: Sequence[Axis]) -> tuple[Expr, Expr]:
    """Takes off a zero edge rule that is the same for a whole pack along these axes."""
    match factor:
        case Op("select", (guard, value, Const(0))) if variables(guard).isdisjoint(axis.var for axis in along):
            return guard, value
    return build.TRUE, factor
