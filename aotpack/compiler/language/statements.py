"""Turns a statement into an equation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Axis, Expr, Fold, Reduce, Tensor, alarms
from aotpack.compiler.ir.facts import Facts
from aotpack.compiler.ir.intervals import hull
from aotpack.compiler.ir.program import Equation, Write
from aotpack.compiler.ir.simplify import simplify
from aotpack.compiler.language import values
from aotpack.compiler.language.axes import find_axes
from aotpack.compiler.language.bounds import Bounds, Place
from aotpack.compiler.language.declarations import require_rank_limit
from aotpack.compiler.language.expressions import Checker, require_function, require_rank
from aotpack.compiler.language.precision import ROUNDED, Precision
from aotpack.compiler.language.scope import Scope
from aotpack.compiler.language.source import SpecError
from aotpack.compiler.language.syntax import Call, Name, Statement, walk
from aotpack.compiler.language.values import Typed, Value
from aotpack.interface.dtypes import DType

_FOLDS = {"+=": Fold.SUM, "*=": Fold.PRODUCT, ">=": Fold.MAX, "<=": Fold.MIN, "&=": Fold.ALL, "|=": Fold.ANY}


@dataclass(frozen=True)
class Declared:
    """What `outputs` says about a statement's target."""

    name: Name
    dtype: DType | None = None
    shape: tuple[Expr, ...] | None = None


def check_statement(
    statement: Statement, declared: Declared, precision: Precision, scope: Scope, bounds: Bounds, facts: Facts
) -> Equation:
    """Also defines its target."""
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
    bounds.limit(axes, kept, statement.span)

    precision = precision.apart if statement.operator in ("&=", "|=") else precision
    checker = Checker(scope, bounds, named_axes, precision)
    value = checker.value(statement.value)
    if statement.operator in _FOLDS:
        value = _reduce(_FOLDS[statement.operator], axes[kept:], value, precision)
    if declared.dtype:
        element, stored = None, precision.cast(value, declared.dtype, rounding=True)
        if declared.dtype.is_integer and statement.operator not in _FOLDS:
            stored = _exact_for_whole_params(stored, statement, checker)
    else:
        element = precision.typed(value)
        stored = element.expr
    shape = tuple(axis.stop for axis in axes[:kept]) if declared.shape is None else declared.shape
    inside = facts.within(axes[:kept])
    stored, text = simplify(stored, inside), (statement.span.text,)
    limits = None if statement.is_scatter or stored.dtype.is_float else inside.intervals.of(stored)
    tensor = Tensor(target.tensor.name, stored.dtype, shape, limits=limits)
    if not statement.is_scatter:
        scope.define("tensor", target.tensor, tensor, element)
        return Equation(tensor, axes[:kept], tuple(axis.var for axis in axes[:kept]), stored, text)

    if statement.operator == "+=." and tensor.dtype.bits < 32:
        message = f"+=. needs a 32- or 64-bit output, and '{tensor.name}' is {tensor.dtype}"
        raise SpecError(target.tensor.span, message, f"declare it as {values.widened(tensor.dtype)}")
    places = [simplify(checker.index(index), inside) for index in target.indices]
    indices, guard = bounds.confine(target, places, shape, Place(axes, (), writes=True))
    write = Write.SCATTER_ADD if statement.operator == "+=." else Write.SCATTER
    scope.define("tensor", target.tensor, tensor)
    guard = simplify(guard, inside)
    return Equation(tensor, axes, tuple(simplify(index, inside) for index in indices), stored, text, write, guard)


def _exact_for_whole_params(stored: Expr, statement: Statement, checker: Checker) -> Expr:
    """No float holds every 64-bit integer. So `ids[i] + step` is done in integers when the call's `step` is one."""
    entries, precision = checker.scope.entries, checker.precision
    named = (entries.get(node.name) for node in walk(statement.value) if isinstance(node, Name))
    bare = {
        each.name.name: each.meaning
        for each in named
        if each and isinstance(each.meaning, Value)
        if each.meaning.params
    }
    if not bare or not (stored.dtype.bits == 64 or any(alarm.name == ROUNDED for alarm in alarms(stored))):
        return stored
    whole = {
        name: precision.cast(Typed.declared(precision.cast(bare[name], DType.FLOAT64)), DType.INT64) for name in bare
    }
    # Marked as unsigned, so that they may be added to a uint64.
    overrides = {name: Typed(expr, DType.INT64.limits, True, unsigned=DType.UINT64) for name, expr in whole.items()}
    try:
        value = replace(checker, overrides=overrides).value(statement.value)
    except SpecError:  # as where it divides by one with `/`
        return stored
    if values.is_float(value):
        return stored
    same = (
        build.equal(build.convert(whole[name], DType.FLOAT64), precision.cast(bare[name], DType.FLOAT64))
        for name in bare
    )
    # Integers that wrapped on the way end up far from what floats give.
    in_floats = replace(checker, precision=Precision(DType.FLOAT64, frozenset({DType.FLOAT64})))
    rough = precision.cast(in_floats.value(statement.value), DType.FLOAT64)
    gap = build.op("abs", build.op("sub", precision.cast(value, DType.FLOAT64), rough))
    slack = build.op("add", build.op("div", build.op("abs", rough), 1 << 48), 1 << 14)
    agrees = build.op("le", gap, slack)
    return build.select(build.all_of(*same, agrees), precision.cast(value, stored.dtype), stored)


def _reduce(fold: Fold, axes: tuple[Axis, ...], value: Value, precision: Precision) -> Typed:
    def folded(term: Expr) -> Expr:
        wide = build.convert(term, values.widened(term.dtype)) if term.dtype.is_float else term
        # Even a lone NaN is skipped.
        total = Reduce(fold, axes, wide) if axes else build.combine(fold, build.identity(fold, wide.dtype), wide)
        return build.convert(total, term.dtype)

    if fold in (Fold.ALL, Fold.ANY):
        return Typed.declared(folded(precision.truth(value)))
    term = precision.typed(value if fold in (Fold.MAX, Fold.MIN) else precision.widen(value))
    if term.limits:
        term = _as_total(fold, _fixed_count(axes), term, precision)
    return replace(term, expr=folded(term.expr))


def _as_total(fold: Fold, count: int | None, term: Typed, precision: Precision) -> Typed:
    """An integer term, in the type and with the limits of its total."""
    assert term.limits
    low, high = term.limits
    if fold is Fold.SUM:
        is_unsigned = term.dtype is DType.UINT64 or (low >= 0 and DType.UINT64 in precision.stored_as)
        dtype = DType.UINT64 if is_unsigned else DType.INT64
        return Typed(build.convert(term.expr, dtype), dtype.limits, term.chosen and is_unsigned, source=term.source)
    if fold is not Fold.PRODUCT:
        empty = int(build.identity(fold, term.dtype).value)
        return term if count else replace(term, limits=hull(term.limits, (empty, empty)))
    # More factors than a type has bits are as many as any.
    most = max(-low, high, 1) ** min(65 if count is None else count, 65)
    limits = -most if low < 0 else 0, most
    dtype = precision.holding(limits) if term.chosen else term.dtype
    return replace(term, expr=build.convert(term.expr, dtype), limits=limits if dtype.holds(*limits) else dtype.limits)


def _fixed_count(axes: Sequence[Axis]) -> int | None:
    lengths = [build.integer(build.sub(axis.stop, axis.start)) for axis in axes]
    return None if None in lengths else math.prod(max(length or 0, 0) for length in lengths)
