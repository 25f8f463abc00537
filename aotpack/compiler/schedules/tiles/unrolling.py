"""Loops over spans, and values whose intervals are known, so that index arithmetic narrows to 32 bits."""

import contextlib
from collections.abc import Iterator, Sequence

from aotpack.compiler.ir import build
from aotpack.compiler.ir.build import int32, int64
from aotpack.compiler.ir.expr import Expr, Var
from aotpack.compiler.ir.intervals import Interval, Intervals
from aotpack.compiler.ir.loops import For
from aotpack.compiler.lowering.block import Block
from aotpack.compiler.schedules.tiles.forms import ZERO, Span
from aotpack.interface.dtypes import DType

Point = dict[Var, Expr]  # each axis's distance from its span's base


def known(block: Block, value: Expr, interval: Interval) -> Expr:
    """As an int64, which the block can narrow again."""
    if isinstance(value, Var):
        block.intervals = Intervals({**block.intervals.known, value: interval})
    return int64(value)


def named(block: Block, name: str, value: Expr) -> Expr:
    interval, value = block.intervals.of(value), block.evaluate(value)
    return known(block, block.let(name, int32(value) if DType.INT32.holds(*interval) else value), interval)


@contextlib.contextmanager
def points(block: Block, axes: Sequence[Var], spans: Sequence[Span], given: Point) -> Iterator[tuple[Block, Point]]:
    """Unrolled loops over the axes that aren't given."""
    with contextlib.ExitStack() as stack:
        point = dict(given)
        for axis, span in zip(axes, spans, strict=True):
            if axis not in given:
                block, point[axis] = stack.enter_context(
                    unrolled(block, f"d{axis.name}" if span.base else axis.name, span.low, span.high)
                )
        yield block, point


@contextlib.contextmanager
def unrolled(block: Block, name: str, low: int, high: int, *, is_long: bool = False) -> Iterator[tuple[Block, Expr]]:
    if low == high:
        yield block, build.const(low)
        return
    var, inner = Var(name, DType.INT32), block.nested()
    inner.intervals = Intervals({**block.intervals.known, var: (low, high)})
    yield inner, int64(var)
    block.emit(
        For(
            var,
            int32(low),
            int32(high + 1),
            build.add(var, 1),
            inner.body,
            unroll=True,
            turns=high - low + 1 if is_long else None,
        )
    )


def position(spans: Sequence[Span], at: Sequence[Expr]) -> Expr:
    position = ZERO
    for span, local in zip(spans, at, strict=True):
        if span.count > 1:
            position = build.add(build.mul(position, span.count), build.sub(local, span.low))
    return position


@contextlib.contextmanager
def rolled(block: Block, name: str, start: Expr, stop: Expr, step: int) -> Iterator[tuple[Block, Expr]]:
    low, high = block.intervals.of(start)[0], block.intervals.of(stop)[1]
    var, inner = Var(name, DType.INT32 if DType.INT32.holds(low, high + step) else DType.INT64), block.nested()
    first, last = (build.convert(block.evaluate(end), var.dtype) for end in (start, stop))
    yield inner, known(inner, var, (low, max(low, high - 1)))
    block.emit(For(var, first, last, build.add(var, step), inner.body, keep_rolled=True))
