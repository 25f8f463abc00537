"""The factors of a float sum's term that are the same all through the sum, and so can be applied to its total."""

from collections.abc import Callable, Sequence

from aotpack.ir import build
from aotpack.ir.expr import Axis, Expr, Named, Op, variables

# Applies factors, in the type of the total that it is given.
Scale = Callable[[Expr], Expr]


def without_factors(term: Expr, axes: Sequence[Axis]) -> tuple[Expr, Scale]:
    """Takes only the outermost, so what is left is computed as written. A factor within may be there for its range."""
    match unnamed(term):
        case Op("mul" | "div" as name, (rest, factor)) if is_steady(factor, axes) and not is_steady(rest, axes):
            core, scale = without_factors(rest, axes)
            return core, lambda total: build.op(name, scale(total), build.convert(factor, total.dtype))
        case Op("mul", (factor, rest)) if is_steady(factor, axes) and not is_steady(rest, axes):
            return without_factors(build.mul(rest, factor), axes)
        case Op("neg", (rest,)):
            core, scale = without_factors(rest, axes)
            return core, lambda total: build.op("neg", scale(total))
    return unnamed(term), lambda total: total


def is_steady(expr: Expr, axes: Sequence[Axis]) -> bool:
    return variables(expr).isdisjoint(axis.var for axis in axes)


def unnamed(expr: Expr) -> Expr:
    return unnamed(expr.value) if isinstance(expr, Named) else expr
