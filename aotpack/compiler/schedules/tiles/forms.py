"""An index as numbers, so that what a tile reads can be worked out for many tiles quickly."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from fractions import Fraction

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Const, Expr, Op, Var, variables
from aotpack.compiler.ir.facts import is_geometric
from aotpack.compiler.ir.polynomial import ONE, difference, polynomial
from aotpack.interface.dtypes import DType
from aotpack.system.recursion import recursive

Rational = int | Fraction

_MAX_PERIOD = 16
_MAX_SHIFT = 1 << 16
_MAX_SLOPE = 1 << 10
ZERO: Expr = build.const(0)


@dataclass(frozen=True, eq=False)
class Form:
    """The index is `moving + rest`, and `moving` is from `low` to `high` more than the sum of slopes times axes.

    Moving an axis by a multiple of its period moves the index by exactly its slope.
    """

    slopes: Mapping[Var, Rational]
    periods: Mapping[Var, int]
    low: Rational
    high: Rational
    moving: Expr
    rest: Expr  # of sizes and params

    @property
    def is_bare(self) -> bool:
        return isinstance(self.moving, Var) and self.rest is ZERO


@dataclass(eq=False)
class Span:
    """The coordinates from `base + low` to `base + high`. The base is a sum of symbols, each times a number."""

    base: dict[Expr, Rational]
    low: int
    high: int

    @property
    def count(self) -> int:
        return self.high - self.low + 1

    def cover(self, other: "Span") -> None:
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)


def follow(form: Form, spans: Mapping[Var, Span]) -> Span:
    """Where an index goes while its axes cover these spans."""
    parts = [(spans[var], slope) for var, slope in form.slopes.items()]
    return _sum({} if form.rest is ZERO else {form.rest: 1}, form.low, form.high, parts)


def expand(span: Span, symbols: Mapping[Expr, Span]) -> Span:
    """Where a span goes while some of its symbols cover spans of their own."""
    parts = [(symbols[symbol], count) for symbol, count in span.base.items() if symbol in symbols]
    return _sum({each: count for each, count in span.base.items() if each not in symbols}, span.low, span.high, parts)


def _sum(base: dict[Expr, Rational], low: Rational, high: Rational, parts: list[tuple[Span, Rational]]) -> Span:
    for span, times in parts:
        for symbol, count in span.base.items():
            base[symbol] = base.get(symbol, 0) + times * count
            if not base[symbol]:
                del base[symbol]
        first, last = times * span.low, times * span.high
        low, high = (low + first, high + last) if times > 0 else (low + last, high + first)
    return Span(base, math.ceil(low), math.floor(high))


def value_of(base: Mapping[Expr, Rational], value: Callable[[Expr], Expr]) -> Expr:
    """Each product is whole, since symbols are multiples of their periods."""
    total: Expr = ZERO
    for symbol, count in base.items():
        ratio = Fraction(count)
        part = build.op("floor_div", build.mul(abs(ratio.numerator), value(symbol)), ratio.denominator)
        total = build.op("add" if count > 0 else "sub", total, part)
    return total


@recursive
def form_of(index: Expr, fixed: Collection[Var]) -> Form | None:
    """`fixed` has the sizes and params."""
    if index.dtype is not DType.INT64 or not is_geometric(index):
        return None
    slopes: dict[Var, Rational] = {}
    periods: dict[Var, int] = {}
    low: Rational = 0
    high: Rational = 0
    moving: Expr = ZERO
    rest: Expr = ZERO
    for term, count in polynomial(index).terms.items():
        factors = sorted((factor for factor, power in term for _ in range(power)), key=_spelling)
        if (term != ONE or abs(count) > _MAX_SHIFT) and all(var in fixed for var in variables(*factors)):
            rest = build.add(rest, build.mul(count, build.product(factors)))
            continue
        part = _of_factor(factors[0] if factors else build.const(1), fixed) if len(factors) < 2 else None
        if part is None or (factors and abs(count) > _MAX_SLOPE):
            return None
        for var, slope in part.slopes.items():
            slopes[var] = slopes.get(var, 0) + count * slope
        for var, period in part.periods.items():
            periods[var] = math.lcm(periods.get(var, 1), period)
        ends = sorted((count * part.low, count * part.high))
        low, high = low + ends[0], high + ends[1]
        moving = build.op("add" if count > 0 else "sub", moving, build.mul(abs(count), part.moving))
    return Form({var: slope for var, slope in slopes.items() if slope}, periods, low, high, moving, rest)


def _spelling(factor: Expr) -> list[str]:
    return sorted(var.name for var in variables(factor))


def _of_factor(factor: Expr, fixed: Collection[Var]) -> Form | None:
    match factor:
        case Const(int(value)):
            return Form({}, {}, value, value, factor, ZERO)
        case Var():
            return Form({factor: 1}, {}, 0, 0, factor, ZERO)
        case Op("shift_right" | "shr", (value, Const(int(bits)))) if 0 <= bits < 8:
            return _of_factor(Op("floor_div", (value, build.const(1 << bits)), factor.dtype), fixed)
        case Op("bit_and", (value, Const(int(mask)))) if mask > 0 and mask & (mask + 1) == 0:
            return _of_factor(Op("floor_mod", (value, build.const(mask + 1)), factor.dtype), fixed)
        case Op("floor_div" | "quotient" | "floor_mod" | "remainder" as name, (value, Const(int(divisor)))):
            inner = form_of(value, fixed)
            if inner is None or inner.rest is not ZERO or not 0 < divisor <= _MAX_PERIOD:
                return None
            slopes = {var: Fraction(slope, divisor) for var, slope in inner.slopes.items()}
            periods = {**inner.periods}
            periods |= {var: math.lcm(periods.get(var, 1), slope.denominator) for var, slope in slopes.items()}
            if name in ("floor_mod", "remainder"):
                return Form({}, periods, 0, divisor - 1, build.op("floor_mod", inner.moving, divisor), ZERO)
            low, high = Fraction(inner.low - divisor + 1, divisor), Fraction(inner.high, divisor)
            return Form(slopes, periods, low, high, build.op("floor_div", inner.moving, divisor), ZERO)
    return None


def without_edge(index: Expr, size: Expr) -> tuple[str | None, Expr]:
    """The edge rule that an index into this dimension follows, and the index before it."""
    match index:
        case Op("min", (value, last)) if difference(size, last).constant == 1:
            return "clamp", _without_floor(value)
        case Op("min", (last, value)) if difference(size, last).constant == 1:
            return "clamp", _without_floor(value)
        case Op("max", _) if _without_floor(index) is not index:
            rule, value = without_edge(_without_floor(index), size)
            return "clamp", value if rule == "clamp" else _without_floor(index)
        case Op("floor_mod" | "remainder" | "reflect" | "symmetric" as name, (value, period)) if period is size:
            return name if name in ("reflect", "symmetric") else "wrap", value
    return None, index


def _without_floor(index: Expr) -> Expr:
    match index:
        case Op("max", (value, Const(0)) | (Const(0), value)):
            return value
    return index


def with_edge(rule: str | None, index: Expr, size: Expr) -> Expr:
    """An index that is always inside a dimension which isn't empty."""
    if rule in ("reflect", "symmetric"):
        return build.op(rule, index, size)
    if rule == "wrap":
        return build.op("floor_mod", index, size)
    return build.maximum(build.minimum(index, build.sub(size, 1)), 0)
