"""Chooses the type in which each operation is computed. A type that we choose loses no value."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from aotpack.compiler.ir import build, intervals
from aotpack.compiler.ir.expr import Alarm, Expr
from aotpack.compiler.ir.intervals import Interval
from aotpack.compiler.language import integers, values
from aotpack.compiler.language.source import Span
from aotpack.compiler.language.values import Typed, Untyped, Value, is_float, widened
from aotpack.interface.dtypes import DType

ROUNDED = "rounded"  # the name of the alarms for integers that a bare param would round
_IN_FLOAT32, _IN_FLOAT64 = 1 << 24, 1 << 53  # every integer up to here is one of these floats


@dataclass(frozen=True)
class Precision:
    floats: DType = DType.FLOAT32  # what a float is where nothing else decides
    stored_as: frozenset[DType] = frozenset()  # the declared types that the value is bound for

    @property
    def apart(self) -> "Precision":
        """For an index, a condition or what is converted: those aren't stored."""
        return Precision(self.floats)

    def typed(self, value: Value) -> Typed:
        if isinstance(value, Typed):
            return value
        dtype = self.floats if is_float(value) else value.alone
        return Typed(value.at(dtype), value.limits, chosen=True, params=value.params)

    def truth(self, value: Value) -> Expr:
        return values.truth(self.typed(value).expr)

    def widen(self, value: Value) -> Value:
        """As arithmetic takes it."""
        if isinstance(value, Untyped):
            return value
        if value.dtype.is_float:
            return value.converted(DType.FLOAT64 if DType.FLOAT64 in self.stored_as else widened(value.dtype))
        is_outgrown = self._is_wide and value.dtype.bits == 32
        return replace(value.converted(widened(value.dtype)), chosen=value.chosen or is_outgrown)

    def on_integers(self, name: str, operands: Sequence[Value], span: Span) -> Typed:
        """Exact if all their types were our choice. Otherwise it wraps in the type that they mix to."""
        wide = [self.widen(operand) for operand in operands]
        ends = [operand.limits for operand in wide if operand.limits]
        found = intervals.of_operation(name, ends)
        assert found
        if name == "mul" and operands[0] == operands[1]:
            found = max(found[0], 0), found[1]
        # A shift's count is no part of the result.
        parts = 1 if name.startswith("shift") else 2
        is_exact = _are_ours(wide) or (self._is_wide and _are_ours(wide[:parts]))
        if is_exact:
            dtype = self.holding(found, wide)
            expr = integers.exactly(name, [self.typed(operand) for operand in wide], found)
        else:
            dtype = self._integer_type(wide, span, wraps=name in integers.WRAPPING)
            expr = integers.wrapping(name, *(_as_integer(operand, dtype) for operand in wide))
        return _integer(build.convert(expr, dtype), found, is_exact, operands[:parts])

    def on_floats(self, operation: Callable[..., Expr], operands: Sequence[Value], span: Span) -> Value:
        """Any integers among them become floats."""
        params = frozenset[str]().union(*(operand.params for operand in operands))
        loose = [operand for operand in operands if isinstance(operand, Untyped)]
        if len(loose) == len(operands):
            make = functools.cache(lambda dtype: operation(*(operand.at(dtype) for operand in loose)))
            return Untyped(make, None, params=params)
        expr = operation(*self._as_floats(operands, span))
        return Typed(expr, None, True, params) if _has_chosen_floats(operands) else Typed(expr, None)

    def choosing(
        self, operation: Callable[..., Expr], reach: Callable[..., Interval], operands: Sequence[Value], span: Span
    ) -> Value:
        """An operation that gives one of its operands, and so keeps a type that they share."""
        if any(map(is_float, operands)):
            return self.on_floats(operation, operands, span)
        found = reach(*(operand.limits for operand in operands))
        if _straddle(operands):  # saturating keeps their order
            args = [self.cast(operand, self.holding(found, operands)) for operand in operands]
        else:
            dtype = self._integer_type(operands, span, wraps=False)
            args = [_as_integer(operand, dtype) for operand in operands]
        return _integer(operation(*args), found, _are_ours(operands), operands)

    def compare(self, name: str, operands: Sequence[Value], span: Span) -> Expr:
        if any(map(is_float, operands)):
            sides = self._as_floats(operands, span)
        elif _straddle(operands):
            return integers.compare(name, *(self.typed(operand).expr for operand in operands))
        else:
            dtype = self._integer_type(operands, span, wraps=False)
            sides = [_as_integer(operand, dtype) for operand in operands]
        return build.op(name, *(build.convert(side, widened(side.dtype)) for side in sides))

    def holding(self, limits: Interval, operands: Sequence[Value] = ()) -> DType:
        dtype = values.holding(limits)
        signs_of_unsigned = (limits[0] >= 0, DType.UINT64 in self.stored_as, any(map(_is_uint64, operands)))
        return DType.UINT64 if not dtype.holds(*limits) and sum(signs_of_unsigned) >= 2 else dtype

    def cast(self, value: Value, dtype: DType, *, rounding: bool = False) -> Expr:
        """`int32(x)` and its kin cut toward zero; a store rounds. Both saturate."""
        if isinstance(value, Untyped) and is_float(value):
            is_exact = value.number is not None or dtype is DType.FLOAT64
            expr = value.at(DType.FLOAT64 if is_exact else self.floats)
        else:
            expr = self.typed(value).expr
        if dtype is DType.BOOL:
            return values.truth(expr)
        if dtype.is_float or expr.dtype is DType.BOOL:
            return build.convert(expr, dtype)
        if expr.dtype.is_float:
            expr = build.convert(expr, widened(expr.dtype))
            return build.saturate(build.op("round", expr) if rounding else expr, dtype)
        return build.convert(expr, dtype) if dtype.holds(*expr.dtype.limits) else build.saturate(expr, dtype)

    @property
    def _is_wide(self) -> bool:
        return any(dtype.bits == 64 for dtype in self.stored_as)

    def _integer_type(self, operands: Sequence[Value], span: Span, *, wraps: bool) -> DType:
        fixed = [operand for operand in operands if isinstance(operand, Typed)]
        everything = [self.typed(operand) for operand in operands]
        signed = [each for each in everything if each.limits and each.limits[0] < 0]
        # A difference of unsigned values is signed only because it is bound for a wide output.
        if any(map(_is_uint64, operands)) and all(
            wraps and self._is_wide and each.chosen and each.unsigned for each in signed
        ):
            return DType.UINT64
        if any(each.dtype is DType.UINT32 for each in fixed):
            fixed = [each.converted(DType.UINT32) if _fits_uint32(each) else each for each in fixed]

        def mix(a: DType, b: DType) -> DType:
            return values.mixed_type(a, b, span)

        shared = functools.reduce(mix, (each.dtype for each in fixed or everything))
        for loose in (operand for operand in operands if isinstance(operand, Untyped) and operand.limits):
            shared = widened(shared) if widened(shared).holds(*loose.limits or ()) else mix(shared, loose.alone)
        return shared

    def _as_floats(self, operands: Sequence[Value], span: Span) -> list[Expr]:
        params = sorted(name for operand in operands for name in operand.params)
        fixed = [operand for operand in operands if isinstance(operand, Typed)]
        types = {operand.dtype for operand in fixed if operand.dtype.is_float}
        is_ours = _has_chosen_floats(operands)
        stored_bits = max((dtype.bits for dtype in self.stored_as if dtype.is_integer), default=0)
        # Radeons are slow at float64, and pixels don't need it.
        scales_pixels = params and not any(operand.source for operand in fixed)
        needs_digits = (
            stored_bits == 64
            or (stored_bits == 32 and not scales_pixels)
            or (params and any(_passes(operand, _IN_FLOAT32) for operand in fixed))
        )
        if DType.FLOAT64 in types | self.stored_as or (is_ours and needs_digits):
            dtype = DType.FLOAT64
        elif len(types) == 1 and all(map(is_float, operands)) and not params:
            (dtype,) = types
            dtype = widened(dtype) if any(_is_lost_in(dtype, operand) for operand in operands) else dtype
        else:
            dtype = DType.FLOAT32 if types else self.floats

        # A store in a float asks for rounding.
        may_round = not (is_ours and params) or (self.stored_as and all(each.is_float for each in self.stored_as))

        def as_float(operand: Value) -> Expr:
            if isinstance(operand, Untyped):
                return operand.at(dtype)
            return build.convert(operand.expr if may_round else _unrounded(operand, params[0], span), dtype)

        return list(map(as_float, operands))


def _as_integer(value: Value, dtype: DType) -> Expr:
    return value.at(dtype) if isinstance(value, Untyped) else build.convert(value.expr, dtype)


def _integer(expr: Expr, limits: Interval, is_chosen: bool, operands: Sequence[Value]) -> Typed:
    fixed = [operand for operand in operands if isinstance(operand, Typed) and operand.dtype is not DType.BOOL]
    unsigned = [operand.unsigned for operand in fixed if operand.unsigned]
    return Typed(
        expr,
        limits if expr.dtype.holds(*limits) else expr.dtype.limits,
        is_chosen,
        source=max((each.source for each in fixed if each.source), key=lambda each: each.dtype.bits, default=None),
        unsigned=max(unsigned, key=lambda dtype: dtype.bits, default=None) if len(unsigned) == len(fixed) else None,
    )


def _is_uint64(value: Value) -> bool:
    return (value.alone if isinstance(value, Untyped) else value.dtype) is DType.UINT64


def _fits_uint32(value: Typed) -> bool:
    is_unsigned = value.unsigned or value.limits == (0, 1)
    return bool(value.chosen and is_unsigned and value.limits and DType.UINT32.holds(*value.limits))


def _are_ours(operands: Sequence[Value]) -> bool:
    """Whether an operation on these integers is exact. A uint64 of our choosing makes it so beside any other type."""
    declared = [each for each in operands if isinstance(each, Typed) and not each.chosen]
    has_our_uint64 = any(isinstance(each, Typed) and _is_uint64(each) for each in operands)
    return not declared or (has_our_uint64 and not any(map(_is_uint64, declared)))


def _straddle(operands: Sequence[Value]) -> bool:
    """Whether a uint64 of our choosing meets a value that may be negative."""
    is_signed = any(each.limits and each.limits[0] < 0 for each in operands)
    return is_signed and any(map(_is_uint64, operands)) and _are_ours(operands)


def _is_lost_in(dtype: DType, value: Value) -> bool:
    """Whether it is a literal that this float type would make zero or infinite."""
    number = value.number if isinstance(value, Untyped) else None
    return bool(number and math.isfinite(number) and abs(build.const(number, dtype).value) in (0, math.inf))


def _has_chosen_floats(operands: Sequence[Value]) -> bool:
    """Whether no float among them has a declared type."""
    return all(isinstance(operand, Untyped) or operand.chosen for operand in operands if is_float(operand))


def _passes(value: Typed, limit: int) -> bool:
    """Whether it comes from a tensor of wide integers, and may be further than this from 0."""
    return bool(value.source and value.limits and max(-value.limits[0], value.limits[1]) > limit)


def _unrounded(value: Typed, param: str, span: Span) -> Expr:
    if not (value.source and value.source.dtype.bits == 64 and _passes(value, _IN_FLOAT64)):
        return value.expr
    message = (
        f"a value from '{value.source.name}' is past 2^53, so the param '{param}' would round it (line {span.line} of "
        f"its spec)\n  give '{param}' a dtype: an integer type to keep every digit, or float64 to allow that"
    )
    expr = value.expr
    fits = build.all_of(build.at_most(-_IN_FLOAT64 * expr.dtype.is_signed, expr), build.at_most(expr, _IN_FLOAT64))
    return build.require(expr, fits, Alarm(ROUNDED, message))
