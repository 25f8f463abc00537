"""What the checker knows of an expression's value."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Expr, Tensor
from aotpack.compiler.ir.intervals import Interval
from aotpack.compiler.language.source import Span, SpecError
from aotpack.interface.dtypes import DType
from aotpack.system.recursion import recursive


@dataclass(frozen=True)
class Untyped:
    """A literal, a constant, a bare param, or float arithmetic on those. It takes its type from what it meets."""

    make: Callable[[DType], Expr]
    limits: Interval | None  # None for floats
    number: int | float | None = None  # where it is one known number
    params: frozenset[str] = frozenset()  # the bare params in it

    @recursive
    def at(self, dtype: DType) -> Expr:
        return build.convert(self.make(widened(dtype)), dtype)

    @property
    def alone(self) -> DType:
        return holding(self.limits) if self.limits else DType.FLOAT32


@dataclass(frozen=True)
class Typed:
    expr: Expr
    limits: Interval | None  # None for floats
    chosen: bool = False  # the type is our choice, so we may choose a wider one. Small integers count as ours.
    params: frozenset[str] = frozenset()  # the bare params in a chosen float
    source: Tensor | None = None  # the widest tensor, declared as 32- or 64-bit integers, that an integer comes from
    unsigned: DType | None = None  # the widest type of an integer's operands, where all are unsigned

    @staticmethod
    def declared(expr: Expr, source: Tensor | None = None) -> "Typed":
        """A value of which only its type is known."""
        dtype = expr.dtype
        if dtype.is_float:
            return Typed(expr, None)
        is_small, unsigned = dtype.bits < 32, dtype if dtype.is_integer and not dtype.is_signed else None
        return Typed(expr, dtype.limits, is_small, source=None if is_small else source, unsigned=unsigned)

    @property
    def dtype(self) -> DType:
        return self.expr.dtype

    def converted(self, dtype: DType) -> "Typed":
        """Between integers, or between floats."""
        limits = self.limits and (self.limits if dtype.holds(*self.limits) else dtype.limits)
        return replace(self, expr=build.convert(self.expr, dtype), limits=limits)


Value = Typed | Untyped


def literal(number: int | float, span: Span) -> Untyped:
    limits = None if isinstance(number, float) else integer_range([number], span)
    return Untyped(functools.partial(build.const, number), limits, number)


def integer_range(numbers: Sequence[int], span: Span) -> Interval:
    ends = min(numbers, default=0), max(numbers, default=0)
    if not (DType.INT64.holds(*ends) or DType.UINT64.holds(*ends)):
        raise SpecError(span, "this doesn't fit in a 64-bit integer", "write it as a float, such as 1e30")
    return ends


def is_float(value: Value) -> bool:
    return value.limits is None


def holding(limits: Interval) -> DType:
    """The type that we choose for these integers. Past 64 bits they wrap."""
    return next((dtype for dtype in (DType.INT32, DType.INT64, DType.UINT64) if dtype.holds(*limits)), DType.INT64)


def widened(dtype: DType) -> DType:
    if dtype.bits >= 32:
        return dtype
    return DType.FLOAT32 if dtype.is_float else DType.INT32


def mixed_type(a: DType, b: DType, span: Span) -> DType:
    """The type that two integers share, else the one that they widen and mix to."""
    if a is b:
        return a
    a, b = widened(a), widened(b)
    if a.is_signed == b.is_signed:
        return max(a, b, key=lambda dtype: dtype.bits)
    if DType.UINT64 in (a, b):
        hint = "convert one side with int64(x) or uint64(x)"
        raise SpecError(span, "uint64 can't be mixed with a signed type", hint)
    return DType.INT64


def truth(expr: Expr) -> Expr:
    return expr if expr.dtype is DType.BOOL else build.op("ne", build.convert(expr, widened(expr.dtype)), 0)


def in_float32(name: str, *args: Expr) -> Expr:
    """An operation that keeps its type. 16-bit floats have none of their own, and lose nothing by the detour."""
    dtype = args[0].dtype
    wide = widened(dtype) if dtype.is_float else dtype
    return build.convert(build.op(name, *(build.convert(arg, wide) for arg in args)), dtype)
