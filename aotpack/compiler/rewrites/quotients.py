"""Divides a pixel by a constant in two instructions, where those give the division's own bits for every pixel."""

import functools
import math
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import replace

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Const, Expr, Named, Op, Reduce, walk
from aotpack.compiler.ir.intervals import Intervals
from aotpack.compiler.ir.program import Equation, Program
from aotpack.compiler.rewrites.fusion import is_window
from aotpack.compiler.rewrites.products import MODERATE, times_parts
from aotpack.interface.dtypes import DType

_LARGEST_PIXEL = 1 << 16


def with_quick_quotients(equations: Sequence[Equation], program: Program) -> list[Equation]:
    def quickened(equation: Equation) -> Equation:
        nodes = list(walk(equation.value))
        # The schedules of long sums take the divisions out of them.
        if any(isinstance(node, Reduce) and not is_window(node) for node in nodes):
            return equation
        taps = [axis for node in nodes if isinstance(node, Reduce) for axis in node.axes]
        intervals = program.facts.intervals.within([*equation.axes, *taps])
        return replace(equation, value=build.rewrite(equation.value, lambda node: _quotient(node, intervals)))

    return list(map(quickened, equations))


def _quotient(node: Expr, intervals: Intervals) -> Expr:
    match node:
        case Op("div", (value, Const(divisor)), DType.FLOAT32) if MODERATE[0] < abs(divisor) < MODERATE[1]:
            largest = _largest_whole(value, intervals)
            if largest and largest <= _LARGEST_PIXEL and (parts := _exact_parts(divisor, largest)):
                return times_parts(value, *(build.const(part, DType.FLOAT32) for part in parts))
    return node


def _largest_whole(value: Expr, intervals: Intervals) -> int | None:
    match value:
        case Named(_, inner):
            return _largest_whole(inner, intervals)
        case Op("convert", (whole,)) if whole.dtype.is_integer:
            return max(map(abs, intervals.of(whole)))
    return None


@functools.lru_cache(maxsize=1 << 8)
def _exact_parts(divisor: float, largest: int) -> tuple[float, float] | None:
    """Tries every value. The parts are near enough in size that float64 holds their multiply-add exactly."""
    if abs(math.frexp(divisor)[0]) == 0.5:
        return None  # a power of two takes one multiplication
    (high,) = _float32([(1 - 2.0**-22) / divisor])
    (low,) = _float32([1 / divisor - high])
    values = range(largest + 1)
    quick = _float32(value * high + tail for value, tail in enumerate(_float32(value * low for value in values)))
    return (high, low) if quick == _float32(value / divisor for value in values) else None


def _float32(values: Iterable[float]) -> Sequence[float]:
    return array("f", values)
