"""Makes a separable integer filter's two passes explicit, so that a stencil can share the first between points.

    sum over i, j of a[y + i, x + j] * w[i] * w[j]   is   sum over i of w[i] * (sum over j of a[y + i, x + j] * w[j])

Floats are left alone: they would round differently.
"""

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Expr, Fold, Op, Reduce, variables
from aotpack.interface.dtypes import DType
from aotpack.system.recursion import recursive


def separated(reduction: Reduce) -> Reduce:
    if reduction.fold is not Fold.SUM or reduction.dtype is not DType.INT64 or len(reduction.axes) < 2:
        return reduction
    *outer, last = reduction.axes
    factors = _factors(reduction.term)
    varying = [factor for factor in factors if last.var in variables(factor)]
    steady = [factor for factor in factors if factor not in varying]
    if not varying or not steady:
        return reduction
    inner = Reduce(Fold.SUM, (last,), _product(varying))
    return separated(Reduce(Fold.SUM, tuple(outer), _product([inner, *steady])))


@recursive
def _factors(term: Expr) -> list[Expr]:
    """As int64s. A narrower product is taken apart only where it can't wrap."""
    match term:
        case Op("convert", (Op("mul", _, DType.INT32 | DType.UINT32) as narrower,), DType.INT64):
            return _factors(narrower)
        case Op("mul", parts) | Op("wrap_mul", parts, DType.INT64):
            return [factor for part in parts for factor in _factors(part)]
    return [build.int64(term)]


@recursive
def _product(factors: list[Expr]) -> Expr:
    return factors[0] if len(factors) == 1 else build.op("wrap_mul", _product(factors[:-1]), factors[-1])
