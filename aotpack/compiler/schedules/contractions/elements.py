"""The types in which panels hold operands. Matrix and dot instructions take those of one or two bytes."""

from collections.abc import Sequence

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Const, Expr, Named, Op
from aotpack.compiler.ir.intervals import Intervals
from aotpack.interface.dtypes import DType
from aotpack.system.recursion import recursive

_EXACT_INTEGERS = {DType.FLOAT16: 1 << 11, DType.BFLOAT16: 1 << 8}


def as_bytes(factors: Sequence[Expr], intervals: Intervals) -> list[Expr] | None:
    held = [exactly(each, DType.INT8, intervals) or exactly(each, DType.UINT8, intervals) for each in factors]
    # A tensor's own type comes first, so that its packs are copied as they are.
    held = [
        _source(each, intervals) if _is_byte(each, intervals) else to for each, to in zip(factors, held, strict=True)
    ]
    return [each for each in held if each] if all(held) else None


def as_halves(factors: Sequence[Expr], intervals: Intervals) -> list[Expr] | None:
    """A product of two of these is exact in float32."""
    for dtype in _EXACT_INTEGERS:
        held = [exactly(each, dtype, intervals) for each in factors]
        if all(held):
            return [each for each in held if each]
    return None


@recursive
def exactly(value: Expr, dtype: DType, intervals: Intervals) -> Expr | None:
    """The same value in a narrow type, if that is sure to hold it."""
    source = _source(value, intervals)
    if source.dtype is dtype:
        return source
    if not source.dtype.is_float:
        low, high = intervals.of(source)
        holds = max(-low, high) <= _EXACT_INTEGERS[dtype] if dtype.is_float else dtype.holds(low, high)
        return build.convert(source, dtype) if holds else None
    match source:
        case Op("select", (condition, chosen, Const(0))) if narrow := exactly(chosen, dtype, intervals):
            return build.select(condition, narrow, build.const(0, dtype))
    return None


def _is_byte(value: Expr, intervals: Intervals) -> bool:
    return _source(value, intervals).dtype in (DType.INT8, DType.UINT8)


@recursive
def _source(value: Expr, intervals: Intervals) -> Expr:
    """Without the conversions that can't change it."""
    match value:
        case Named(_, Op("convert") as inner):
            return _source(inner, intervals)
        case Op("convert", (inner,)) if _keeps(inner, value.dtype, intervals):
            return _source(inner, intervals)
    return value


def _keeps(value: Expr, dtype: DType, intervals: Intervals) -> bool:
    if value.dtype.is_float:
        return dtype.size > value.dtype.size
    low, high = intervals.of(value)
    return max(-low, high) <= _EXACT_INTEGERS.get(dtype, 1 << 24) if dtype.is_float else dtype.holds(low, high)


def as_words(parts: Sequence[Expr], intervals: Intervals) -> list[Expr]:
    """All in 4 bytes, or else all in 8: a lane's lines must be the same in every panel."""

    def word(part: Expr) -> DType:
        if part.dtype.is_float:
            return DType.FLOAT64 if part.dtype.size == 8 else DType.FLOAT32
        return DType.INT32 if DType.INT32.holds(*intervals.of(part)) else part.dtype

    types = [word(part) for part in parts]
    if any(dtype.size == 8 for dtype in types):
        types = [each if each.size == 8 else DType.FLOAT64 if each.is_float else DType.INT64 for each in types]
    return [build.convert(part, dtype) for part, dtype in zip(parts, types, strict=True)]
