"""Turns a statement into a stage."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from aotpack.dtypes import DType
from aotpack.ir import build
from aotpack.ir.expr import Axis, Const, Expr, Fold, Reduce, Tensor
from aotpack.ir.facts import Facts
from aotpack.ir.program import Stage, Write
from aotpack.ir.simplify import extent, in_range, simplify
from aotpack.language import values
from aotpack.language.axes import find_axes
from aotpack.language.bounds import Bounds
from aotpack.language.declarations import require_rank_limit
from aotpack.language.expressions import Checker, require_function, require_rank
from aotpack.language.scope import Scope
from aotpack.language.source import Span, SpecError
from aotpack.language.syntax import Call, Name, Statement, walk
from aotpack.language.values import Value

_FOLDS = {"+=": Fold.SUM, "*=": Fold.PRODUCT, ">=": Fold.MAX, "<=": Fold.MIN, "&=": Fold.ALL, "|=": Fold.ANY}


@dataclass(frozen=True)
class Declared:
    """What `outputs` says about a statement's target."""

    name: Name
    dtype: DType | None = None
    shape: tuple[Expr, ...] | None = None


def check_statement(statement: Statement, declared: Declared, scope: Scope, bounds: Bounds, facts: Facts) -> Stage:
    target = statement.target
    scope.require_unused(target.tensor)
    require_rank_limit(len(target.indices), target.span)
    if declared.shape is not None:
        require_rank(target, declared.shape, declared.name)
    elif statement.is_scatter:
        hint = f"add it under outputs, as in `{target.tensor.name}: int32[256]`"
        raise SpecError(target.tensor.span, "a scatter needs an output with a declared shape", hint)

    # Before the axes, or `sum(a[i, j])` would be blamed on j.
    for node in walk(statement.value):
        if isinstance(node, Call):
            require_function(scope, node)
    named_axes = find_axes(statement, declared.shape, scope, facts)
    axes = tuple(named_axes.values())
    kept = len(axes) if statement.is_scatter else len(target.indices)
    for axis in axes:
        bounds.limit(axis)
    for group in (axes, axes[:kept], axes[kept:]):
        bounds.promise(point_count(group, facts, statement.span))

    checker = Checker(scope, bounds, named_axes)
    value = checker.value(statement.value)
    if statement.operator in _FOLDS:
        value = _reduce(_FOLDS[statement.operator], axes[kept:], value, declared.dtype)
    stored = values.cast(value, declared.dtype, rounding=True) if declared.dtype else values.typed(value)
    shape = tuple(axis.stop for axis in axes[:kept]) if declared.shape is None else declared.shape
    tensor = Tensor(target.tensor.name, stored.dtype, shape)
    inside = facts.within(axes[:kept])
    stored, text = simplify(stored, inside), (statement.span.text,)
    if not statement.is_scatter:
        return Stage(tensor, axes[:kept], tuple(axis.var for axis in axes[:kept]), stored, text)

    if statement.operator == "+=." and tensor.dtype.bits < 32:
        message = f"+=. needs a 32- or 64-bit output, and '{tensor.name}' is {tensor.dtype}"
        raise SpecError(target.tensor.span, message, f"declare it as {values.widened(tensor.dtype)}")
    indices = tuple(simplify(checker.index(index), inside) for index in target.indices)
    guard = simplify(build.all_of(*map(in_range, indices, shape)), inside)
    write = Write.SCATTER_ADD if statement.operator == "+=." else Write.SCATTER
    return Stage(tensor, axes, indices, stored, text, write, guard)


def _reduce(fold: Fold, axes: tuple[Axis, ...], value: Value, stored_as: DType | None) -> Expr:
    if fold in (Fold.ALL, Fold.ANY):
        term = values.truth(value)
    elif values.is_float(value) and isinstance(value, values.Untyped) and stored_as is DType.FLOAT64:
        term = value.at(stored_as)
    else:
        term = values.typed(value)
    result = term.dtype if fold in (Fold.MAX, Fold.MIN, Fold.ALL, Fold.ANY) else values.widened(term.dtype)
    if fold is Fold.SUM and result in (DType.INT32, DType.UINT32):
        result = DType.INT64
    accumulated = build.convert(term, values.widened(result) if result.is_float else result)
    if axes:
        return build.convert(Reduce(fold, axes, accumulated), result)
    # Even a lone NaN is skipped.
    return build.convert(build.combine(fold, build.identity(fold, accumulated.dtype), accumulated), result)


def point_count(axes: Sequence[Axis], facts: Facts, span: Span) -> Expr:
    extents = [extent(axis, facts) for axis in axes]
    fixed = math.prod(int(each.value) for each in extents if isinstance(each, Const))
    if not DType.INT64.holds(0, fixed):
        raise SpecError(span, f"this statement's axes span {fixed:,} points, which is more than 2^63")
    return build.product([*(each for each in extents if not isinstance(each, Const)), build.const(fixed)])
