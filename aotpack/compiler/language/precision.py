"""Chooses the type in which each operation is computed. A type that we choose loses no value."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from aotpack.compiler.ir import build, intervals
from aotpack.compiler.ir.expr import Alarm, Expr
from aotpack.compiler.ir.intervals import Interval, hull
from aotpack.compiler.language import values
from aotpack.compiler.language.source import Span
from aotpack.compiler.language.values import Typed, Untyped, Value, is_float, widened
from aotpack.interface.dtypes import DType

ROUNDED = "rounded"  # the name of the alarms for integers that a bare param would round
_IN_FLOAT32, _IN_FLOAT64 = 1 << 24, 1 << 53  # every integer up to here is one of these floats
_WRAPPING = ("add", "sub", "mul")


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
        is_exact = all(isinstance(operand, Untyped) or operand.chosen for operand in wide)
        if is_exact:
            working, dtype = self.holding(hull(found, *ends)), self.holding(found)
        else:
            working = dtype = self._integer_type(wide, span, wraps=name in _WRAPPING)
        args = [_as_integer(operand, working) for operand in wide]
        if not all(working.holds(*each) for each in ends) and name not in _WRAPPING:
            found = dtype.limits
        expr = (
            build.op("wrap_sub", 0, *args) if name == "neg" else build.op("wrap_" * (name in _WRAPPING) + name, *args)
        )
        # A shift's count is no part of the result.
        made_of = operands[:1] if name.startswith("shift") else operands
        return _integer(build.convert(expr, dtype), found, is_exact, made_of)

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
        args = self.unify(operands, span)
        ends = [operand.limits for operand in operands if operand.limits]
        dtype, is_chosen = args[0].dtype, all(isinstance(each, Untyped) or each.chosen for each in operands)
        found = reach(*ends) if dtype.holds(*hull(*ends)) else dtype.limits
        return _integer(operation(*args), found, is_chosen, operands)

    def unify(self, operands: Sequence[Value], span: Span) -> list[Expr]:
        if any(map(is_float, operands)):
            return self._as_floats(operands, span)
        dtype = self._integer_type(operands, span, wraps=False)
        return [_as_integer(operand, dtype) for operand in operands]

    def holding(self, limits: Interval) -> DType:
        dtype = values.holding(limits)
        wraps_unsigned = not dtype.holds(*limits) and limits[0] >= 0 and DType.UINT64 in self.stored_as
        return DType.UINT64 if wraps_unsigned else dtype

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
        unsigned = [each for each in everything if each.dtype is DType.UINT64]
        signed = [each for each in everything if each.limits and each.limits[0] < 0]
        if unsigned and all(wraps and self._is_wide and each.chosen for each in signed):
            return DType.UINT64
        if unsigned and all(each.chosen for each in unsigned) and all(each in fixed for each in unsigned):
            return DType.INT64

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
        needs_digits = bool(params) or any(dtype.is_integer and dtype.bits >= 32 for dtype in self.stored_as)
        if DType.FLOAT64 in types | self.stored_as or (
            is_ours and needs_digits and any(_passes(operand, _IN_FLOAT32) for operand in fixed)
        ):
            dtype = DType.FLOAT64
        elif len(types) == 1 and all(map(is_float, operands)) and not params:
            (dtype,) = types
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
