"""Finds the values that neighbouring points share: those that know an axis and a tap only through their sum."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Expr, Op, Var, children, walk
from aotpack.compiler.ir.polynomial import Polynomial, collect_terms, monomial, polynomial
from aotpack.interface.dtypes import DType


@dataclass(frozen=True)
class Slide:
    """The sum `stride * axis + dilation * tap`. One of the two factors is 1."""

    axis: Var
    tap: Var
    stride: int
    dilation: int

    @property
    def place(self) -> Expr:
        return build.add(build.mul(self.stride, self.axis), build.mul(self.dilation, self.tap))

    def at(self, expr: Expr, place: Expr) -> Expr:
        """The value where the sum is `place`."""
        kept, dropped = (self.axis, self.tap) if self.stride == 1 else (self.tap, self.axis)
        return build.rewrite(expr, _collected, {kept: place, dropped: build.const(0)})


def slide(expr: Expr, axis: Var, tap: Var) -> Slide | None:
    ratios = set()
    for part in _linear_parts(expr):
        counts = part.coefficient(axis), part.coefficient(tap)
        own = (monomial(axis), monomial(tap))
        if any(factor in (axis, tap) for term in part.terms if term not in own for factor, _ in term):
            return None
        if any(counts):
            unit = math.gcd(*counts) * (-1 if counts[0] < 0 else 1)
            ratios.add((counts[0] // unit, counts[1] // unit))
    match list(ratios):
        case [(stride, dilation)] if stride and dilation and 1 in (stride, dilation):
            return Slide(axis, tap, stride, dilation)
    return None


@functools.lru_cache(maxsize=1 << 10)
def _linear_parts(expr: Expr) -> list[Polynomial]:
    """The largest pieces of index arithmetic."""

    def enter(node: Expr) -> list[Expr]:
        if not _is_arithmetic(node):
            return list(children(node))
        found = [*_factors(node)]
        return list(children(node)) if node in found else [each for each in found if not isinstance(each, Var)]

    return [polynomial(node) for node in walk(expr, enter=enter) if _is_arithmetic(node)]


def _factors(node: Expr) -> Iterator[Expr]:
    return (factor for term in polynomial(node).terms for factor, _ in term)


def _is_arithmetic(node: Expr) -> bool:
    is_plain = isinstance(node, Var) or (isinstance(node, Op) and node.name in ("add", "sub", "mul", "neg"))
    return is_plain and node.dtype is DType.INT64


def _collected(node: Expr) -> Expr:
    return collect_terms(node) if _is_arithmetic(node) else node
