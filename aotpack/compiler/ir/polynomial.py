"""Integer arithmetic in a normal form: a sum of products of whatever isn't + - or *."""

import functools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Const, Expr, Op, Var
from aotpack.interface.dtypes import DType
from aotpack.system.recursion import recursive

# Factors, each with its power. The empty product is the constant term.
Monomial = frozenset[tuple[Expr, int]]
ONE: Monomial = frozenset()

# A product of sums that would expand to more terms stays a factor.
_MAX_TERMS = 32


@dataclass(frozen=True)
class Polynomial:
    terms: dict[Monomial, int]

    @property
    def constant(self) -> int | None:
        return self.terms.get(ONE, 0) if self.terms.keys() <= {ONE} else None

    def coefficient(self, factor: Expr) -> int:
        return self.terms.get(monomial(factor), 0)

    def plus(self, other: "Polynomial", times: int = 1) -> "Polynomial":
        return _collect([*self.terms.items(), *((term, times * count) for term, count in other.terms.items())])

    def times(self, other: "Polynomial") -> "Polynomial":
        return _collect(
            (frozenset((Counter(dict(left)) + Counter(dict(right))).items()), a * b)
            for left, a in self.terms.items()
            for right, b in other.terms.items()
        )


def monomial(factor: Expr) -> Monomial:
    return frozenset({(factor, 1)})


@functools.lru_cache(maxsize=1 << 14)
@recursive
def polynomial(expr: Expr) -> Polynomial:
    """Wrapping operations aren't the integers' own, so they stay factors."""
    match expr:
        case Const(value):
            return _collect([(ONE, int(value))])
        case Op("add" | "sub" as name, (left, right)):
            return polynomial(left).plus(polynomial(right), 1 if name == "add" else -1)
        case Op("neg", (operand,)):
            return Polynomial({}).plus(polynomial(operand), -1)
        case Op("mul", (left, right)) if len(polynomial(left).terms) * len(polynomial(right).terms) <= _MAX_TERMS:
            return polynomial(left).times(polynomial(right))
    return Polynomial({monomial(expr): 1})


def difference(left: Expr, right: Expr) -> Polynomial:
    return polynomial(left).plus(polynomial(right), -1)


def linear_in(expr: Expr, var: Var) -> tuple[int, Expr]:
    """`expr` as `count * var + rest`. The count is 0 where it has no such form."""
    rest = build.substitute(expr, {var: build.const(0)})
    change = difference(expr, rest)
    return change.coefficient(var) if len(change.terms) == 1 else 0, rest


def collect_terms(expr: Expr) -> Expr:
    """`(x + 1) - 2` as `x - 1`. Only linear sums are rebuilt, and only where terms meet, so users' forms survive."""
    terms = polynomial(expr).terms
    linear = all(sum(power for _, power in term) <= 1 for term in terms)
    if not linear or len(terms) >= _written_terms(expr) or not DType.INT32.holds(*_span(terms.values())):
        return expr
    total: Expr = build.const(0, expr.dtype)
    for term, count in sorted(terms.items(), key=lambda item: (item[1] < 0, item[0] == ONE)):
        factor = next((factor for factor, _ in term), build.const(1, expr.dtype))
        if count < 0 and build.integer(total) == 0:
            total = build.op("neg", build.mul(-count, factor))
        else:
            total = build.op("add" if count > 0 else "sub", total, build.mul(abs(count), factor))
    return total


def _span(counts: Iterable[int]) -> tuple[int, int]:
    largest = max(map(abs, counts), default=0)
    return -largest, largest


@functools.lru_cache(maxsize=1 << 14)
@recursive
def _written_terms(expr: Expr) -> int:
    match expr:
        case Op("add" | "sub" | "neg", args):
            return sum(map(_written_terms, args))
        case Op("mul", args):
            return max(map(_written_terms, args))
    return 1


def _collect(terms: Iterable[tuple[Monomial, int]]) -> Polynomial:
    total: dict[Monomial, int] = {}
    for term, count in terms:
        total[term] = total.get(term, 0) + count
    return Polynomial({term: count for term, count in total.items() if count})
