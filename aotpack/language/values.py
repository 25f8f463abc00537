"""The language's rules for types: widening, mixing, literals and conversions."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from aotpack.dtypes import DType
from aotpack.ir import build
from aotpack.ir.expr import Expr
from aotpack.language.source import Span, SpecError


@dataclass(frozen=True)
class Untyped:
    """A literal, a constant, or float arithmetic on those. It takes its type from what it meets."""

    make: Callable[[DType], Expr]
    integers: tuple[int, int] | None  # the least and greatest value; None for floats
    number: int | float | None = None  # where it is one known number

    def at(self, dtype: DType) -> Expr:
        return build.convert(self.make(widened(dtype)), dtype)

    @property
    def alone(self) -> DType:
        if self.integers is None:
            return DType.FLOAT32
        return next(dtype for dtype in (DType.INT32, DType.INT64, DType.UINT64) if dtype.holds(*self.integers))

    def beside(self, other: DType) -> DType:
        if self.integers is None:
            return other if other.is_float else DType.FLOAT32
        other = widened(other)
        return other if other.is_float or other.holds(*self.integers) else self.alone


Value = Expr | Untyped


def literal(number: int | float, span: Span) -> Untyped:
    integers = None if isinstance(number, float) else integer_range([number], span)
    return Untyped(functools.partial(build.const, number), integers, number)


def integer_range(numbers: Sequence[int], span: Span) -> tuple[int, int]:
    ends = min(numbers, default=0), max(numbers, default=0)
    if not (DType.INT64.holds(*ends) or DType.UINT64.holds(*ends)):
        raise SpecError(span, "this doesn't fit in a 64-bit integer", "write it as a float, such as 1e30")
    return ends


def is_float(value: Value) -> bool:
    return value.integers is None if isinstance(value, Untyped) else value.dtype.is_float


def typed(value: Value) -> Expr:
    return value.at(value.alone) if isinstance(value, Untyped) else value


def widened(dtype: DType) -> DType:
    if dtype.bits >= 32:
        return dtype
    return DType.FLOAT32 if dtype.is_float else DType.INT32


def widen(value: Value) -> Value:
    return value if isinstance(value, Untyped) else build.convert(value, widened(value.dtype))


def as_float(value: Value) -> Value:
    """For math functions, which take an integer as float32."""
    if isinstance(value, Untyped):
        return Untyped(value.make, None, value.number)
    return widen(value) if value.dtype.is_float else build.convert(value, DType.FLOAT32)


def truth(value: Value) -> Expr:
    expr = typed(value)
    return expr if expr.dtype is DType.BOOL else build.op("ne", typed(widen(expr)), 0)


def common_type(values: Sequence[Value], span: Span) -> DType:
    """The type that operands share, else the one that they widen and mix to."""

    def mix(a: DType, b: DType) -> DType:
        if a is b:
            return a
        a, b = widened(a), widened(b)
        if a.is_float or b.is_float or a.is_signed == b.is_signed:
            return max(a, b, key=lambda dtype: (dtype.is_float, dtype.bits))
        if DType.UINT64 in (a, b):
            raise SpecError(
                span,
                "uint64 can't be mixed with a signed type",
                "convert one side with int64(x) or uint64(x); axes, sizes and types under 32 bits count as signed",
            )
        return DType.INT64

    fixed = [value.dtype for value in values if not isinstance(value, Untyped)]
    loose = [value for value in values if isinstance(value, Untyped)]
    floats = [dtype for dtype in fixed if dtype.is_float] or [DType.FLOAT32 for value in loose if is_float(value)]
    if floats:
        # Integers only force widening here, so uint64 beside a signed type is no error.
        fixed = floats + [DType.FLOAT32 for dtype in fixed if not dtype.is_float]
    if not fixed:
        return max((value.alone for value in loose), key=lambda dtype: (dtype.bits, not dtype.is_signed))
    shared = functools.reduce(mix, fixed)
    return functools.reduce(mix, (value.beside(shared) for value in loose), shared)


def apply(operation: Callable[..., Expr], values: Sequence[Value], span: Span) -> Value:
    """An operation whose operands and result have one type."""
    loose = [value for value in values if isinstance(value, Untyped)]
    if len(loose) == len(values) and any(map(is_float, loose)):
        return Untyped(functools.cache(lambda dtype: operation(*(value.at(dtype) for value in loose))), None)
    return operation(*unify(values, span))


def unify(values: Sequence[Value], span: Span) -> list[Expr]:
    dtype = common_type(values, span)
    return [value.at(dtype) if isinstance(value, Untyped) else build.convert(value, dtype) for value in values]


def in_float32(name: str, *args: Expr) -> Expr:
    """An operation that keeps its type. 16-bit floats have none of their own, and lose nothing by the detour."""
    dtype = args[0].dtype
    wide = widened(dtype) if dtype.is_float else dtype
    return build.convert(build.op(name, *(build.convert(arg, wide) for arg in args)), dtype)


def cast(value: Value, dtype: DType, *, rounding: bool = False) -> Expr:
    """`int32(x)` and its kin cut toward zero; a store rounds. Both saturate."""
    if isinstance(value, Untyped) and is_float(value):
        exact = value.number is not None or dtype is DType.FLOAT64
        value = value.at(DType.FLOAT64 if exact else DType.FLOAT32)
    if dtype is DType.BOOL:
        return truth(value)
    expr = typed(value)
    if dtype.is_float or expr.dtype is DType.BOOL:
        return build.convert(expr, dtype)
    if expr.dtype.is_float:
        expr = typed(widen(expr))
        return build.saturate(build.op("round", expr) if rounding else expr, dtype)
    return build.convert(expr, dtype) if dtype.holds(*expr.dtype.limits) else build.saturate(expr, dtype)
