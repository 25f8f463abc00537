"""Sums whose term is more than a bare product of two matrices."""

import itertools
from dataclasses import replace

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Expr, Fold, Op, Read, Reduce, Tensor, always_evaluated, variables, walk
from aotpack.compiler.ir.program import Equation
from aotpack.compiler.ir.simplify import extent
from aotpack.compiler.lowering.grid import Job
from aotpack.compiler.lowering.totals import ceil_log2, power_of_two
from aotpack.compiler.rewrites.factors import is_steady, without_factors
from aotpack.compiler.rewrites.fusion import long_reduction
from aotpack.compiler.schedules.contractions.pattern import are_matrices, may_be_repeated
from aotpack.interface.dtypes import DType

_PRODUCTS = ("mul", "wrap_mul")
_USES_TO_COPY = 512  # of each element


def with_factors_outside(job: Job) -> tuple[Job, list[Equation]]:
    """Turns `sum(a * b * s)` into `sum(a * b) * s`. That's only for a sum that has terms: `s` may be `1 / K`.

    Also gives the maps that must then run first.
    """
    value = job.equation.value
    copies: list[Equation] = []
    sums = (each for each in always_evaluated(value) if isinstance(each, Reduce) and each.fold is Fold.SUM)
    scaled: dict[Expr, Expr] = {
        each: _scaled_total(job, each, copies) for each in sums if each.rounds and not may_be_repeated(value, each)
    }
    return replace(job, equation=replace(job.equation, value=build.substitute(value, scaled))), copies


def hides_a_matrix_product(job: Job) -> bool:
    """For an equation that isn't recognised: whether it sums one among other things, and so could be rewritten."""
    reduction = long_reduction(job.equation)
    if reduction is None or reduction.fold is not Fold.SUM:
        return False
    products = (node for node in walk(reduction.term) if isinstance(node, Op) and node.name in (*_PRODUCTS, "fma"))
    return any(
        _multiplies_matrices(job, reduction, left, right)
        for product in products
        for left, right in itertools.product(*map(_all_factors, product.args[:2]))
    )


def _all_factors(expr: Expr) -> list[Expr]:
    return list(walk(expr, enter=lambda node: node.args if isinstance(node, Op) and node.name in _PRODUCTS else ()))


def _scaled_total(job: Job, reduction: Reduce, copies: list[Equation]) -> Expr:
    """No step on the way may overflow where the terms as written don't."""
    axes = reduction.axes
    term, scale = without_factors(reduction.term, axes)
    if not (isinstance(term, Op) and term.name == "mul"):
        return reduction
    (left, scale_left), (right, scale_right) = (without_factors(side, axes) for side in term.args)
    if _widens_float16(left) and _widens_float16(right) and _multiplies_matrices(job, reduction, left, right):
        # No sum of these products leaves float32's range. The first of several factors could take it out.
        total, scale = Reduce(Fold.SUM, axes, build.mul(left, right)), scale_right + scale_left + scale
        wide = build.convert(total, DType.FLOAT64 if scale.count > 1 else total.dtype)
        return build.convert(scale(wide), total.dtype)
    if not _multiplies_matrices(job, reduction, *term.args):
        return reduction
    if scale.count == 0:
        return scale(Reduce(Fold.SUM, axes, term))
    # The factors meet about the mean of the products, which is no larger than one of them. A power of two gives that
    # with no rounding.
    terms = build.product(extent(axis, job.program.facts) for axis in axes)
    spread = job.host.let("spread", build.convert(power_of_two(ceil_log2(terms)), term.dtype))
    share = job.host.let("share", build.op("div", build.const(1, term.dtype), spread))
    smaller, larger = sorted(term.args, key=lambda side: _points(job, reduction, side))
    shrunk = build.mul(smaller, share)
    if isinstance(smaller, Read) and _repays_a_copy(job, reduction, smaller):
        copy = Equation.filling(
            Tensor(f"{smaller.tensor.name}_shrunk", term.dtype, smaller.tensor.shape), job.equation.text
        )
        copies.append(replace(copy, value=build.mul(Read(smaller.tensor, copy.indices), share)))
        shrunk = Read(copy.target, smaller.indices)
    return build.mul(scale(Reduce(Fold.SUM, axes, build.mul(shrunk, larger))), spread)


def _repays_a_copy(job: Job, reduction: Reduce, operand: Read) -> bool:
    """Tiles load memory's own packs faster than ones that they must compute."""
    elements = job.program.points(Equation.filling(operand.tensor, ()).axes)
    products = job.program.points(job.equation.axes + reduction.axes)
    return operand.tensor.values is None and products >= _USES_TO_COPY * elements


def _points(job: Job, reduction: Reduce, operand: Expr) -> int:
    used = variables(operand)
    return job.program.points(tuple(axis for axis in job.equation.axes + reduction.axes if axis.var in used))


def _multiplies_matrices(job: Job, reduction: Reduce, left: Expr, right: Expr) -> bool:
    both_vary = not any(is_steady(side, reduction.axes) for side in (left, right))
    return both_vary and are_matrices(job, reduction, left, right)


def _widens_float16(expr: Expr) -> bool:
    return isinstance(expr, Op) and expr.name == "convert" and expr.args[0].dtype is DType.FLOAT16
