"""Where an index is least or greatest, over the points of some axes that meet some conditions.

Each point comes with the condition under which it is really reached, so a fault found there is never a false alarm.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from aotpack.compiler.ir import build, solver
from aotpack.compiler.ir.build import all_of, at_most
from aotpack.compiler.ir.expr import Axis, Const, Expr, Op, Var, variables, walk
from aotpack.compiler.ir.facts import Facts, is_geometric
from aotpack.compiler.ir.polynomial import linear_in
from aotpack.compiler.ir.simplify import simplify
from aotpack.interface.dtypes import DType
from aotpack.system.recursion import recursive

_MAX_CASES = 16
_MAX_PERIOD = 16
_MAX_FIXED_POINTS = 4096
_MAX_SYMBOLIC_POINTS = 48
_STEPPED = ("floor_div", "quotient", "shift_right")

# Each axis's first and last value.
_Box = dict[Var, tuple[Expr, Expr]]


@dataclass(frozen=True)
class Point:
    axes: Mapping[Expr, Expr]
    reached: Expr


def extreme_points(
    index: Expr, side: int, axes: Sequence[Axis], conditions: Sequence[Expr], facts: Facts, *, folds: bool
) -> tuple[list[Point], bool]:
    """Candidates for the least (side -1) or greatest (side 1) index, and whether they surely include it.

    Many are tried only where the index `folds` to a constant or a size at each, as one with a param doesn't.
    """
    if not all(map(is_geometric, conditions)):
        return [], False
    cases = list(itertools.islice(_cases(all_of(*conditions)), _MAX_CASES + 1))
    most = _MAX_FIXED_POINTS if folds else _MAX_SYMBOLIC_POINTS
    found = [_points_of_case(index, side, axes, case, facts, most) for case in cases]
    complete = len(cases) <= _MAX_CASES and all(complete for _, complete in found)
    return [point for points, _ in found for point in points], complete


def _cases(condition: Expr) -> Iterator[list[Expr]]:
    """The condition as an `or` of lists that hold together."""
    match solver.connective(condition):
        case "or", parts:
            for part in parts:
                yield from _cases(part)
        case "and", (left, right):
            yield from (first + second for first in _cases(left) for second in _cases(right))
        case _:
            yield [condition]


def _points_of_case(
    index: Expr, side: int, axes: Sequence[Axis], case: list[Expr], facts: Facts, most: int
) -> tuple[list[Point], bool]:
    box: _Box = {axis.var: (axis.start, build.sub(axis.stop, 1)) for axis in axes}
    unabsorbed = [condition for condition in case if not _narrow(box, condition)]
    box = {var: (simplify(first, facts), simplify(last, facts)) for var, (first, last) in box.items()}
    entangled = variables(*unabsorbed)
    there = facts.within(axes).assuming(*case)

    slopes = {var: None if var in entangled else _slope(index, var, there) for var in box}
    corner: dict[Expr, Expr] = {var: box[var][(slopes[var] or 0) * side > 0] for var in box}
    unsettled = {var: box[var] for var in box if slopes[var] is None}
    monotonic = {var for var in unsettled if var not in entangled and _is_monotonic(index, var)}
    every_value = _every_value(unsettled, monotonic, most)
    places: Iterator[dict[Expr, Expr]] = (
        corner | dict(zip(unsettled, values, strict=True))
        for values in itertools.product(*(every_value or _likely_values(unsettled, [index, *unabsorbed])))
    )
    if every_value is None:
        boundaries = list(_boundaries([index, *unabsorbed]))
        moved = (each for place in places for each in (place, *_on_boundaries(place, unsettled, boundaries)))
        places = itertools.islice(moved, _MAX_SYMBOLIC_POINTS)

    def reached(place: Mapping[Expr, Expr]) -> Expr:
        in_box = (all_of(at_most(first, place[var]), at_most(place[var], last)) for var, (first, last) in box.items())
        return all_of(*in_box, *(build.substitute(condition, place) for condition in unabsorbed))

    return [Point(place, reached(place)) for place in places], every_value is not None


def _narrow(box: _Box, condition: Expr) -> bool:
    """Moves a condition on one axis into its range, if it has the form `count * axis + rest >= 0`."""
    used = variables(condition) & box.keys()
    if len(used) != 1 or not isinstance(condition, Op) or solver.inequalities(condition) is None:
        return False
    (var,) = used
    left, right = condition.args
    if condition.name == "eq":
        return _narrow(box, at_most(left, right)) and _narrow(box, at_most(right, left))
    gap = build.sub(left, right) if condition.name in ("gt", "ge") else build.sub(right, left)
    count, rest = linear_in(build.sub(gap, int(condition.name in ("lt", "gt"))), var)
    first, last = box[var]
    if count > 0:
        box[var] = build.maximum(first, build.op("neg", build.op("floor_div", rest, count))), last
    elif count < 0:
        box[var] = first, build.minimum(last, build.op("floor_div", rest, -count))
    return count != 0


@recursive
def _slope(expr: Expr, var: Var, facts: Facts) -> int | None:
    """1 if `expr` never falls as `var` grows, -1 if it never rises, 0 if it stays; None if that isn't plain."""
    if var not in variables(expr):
        return 0
    if not isinstance(expr, Op):
        return 1

    def sign(factor: Expr) -> int | None:
        return 1 if facts.proves(at_most(0, factor)) else -1 if facts.proves(at_most(factor, 0)) else None

    weights: Sequence[int | None]
    match expr.name, expr.args:
        case "add" | "min" | "max", _:
            weights = 1, 1
        case "sub", _:
            weights = 1, -1
        case "neg", _:
            weights = (-1,)
        case "mul", (left, right):
            weights = sign(right), sign(left)
        case "floor_div" | "quotient", (_, divisor):
            weights = sign(divisor), None
        case "shift_right", _:
            weights = 1, None
        case "shift_left", (_, Const()) if facts.intervals.fits(expr):
            weights = 1, None
        case _:
            return None
    parts = [(_slope(arg, var, facts), weight) for arg, weight in zip(expr.args, weights, strict=True)]
    effects = {slope * weight if slope and weight else None for slope, weight in parts if slope != 0}
    return effects.pop() if len(effects) == 1 else None


@recursive
def _is_monotonic(expr: Expr, var: Var, *, linear: bool = False) -> bool:
    """In one direction or the other, as `x * step` is, whatever values the other variables have."""
    if not isinstance(expr, Op):
        return True
    moving = [arg for arg in expr.args if var in variables(arg)]
    if len(moving) > 1:
        return expr.name in ("add", "sub") and all(_is_monotonic(arg, var, linear=True) for arg in moving)
    bends = expr.name in ("min", "max") or (expr.name in _STEPPED and expr.args[1] not in moving)
    keeps_order = expr.name in ("add", "sub", "neg", "mul") or (bends and not linear)
    return all(keeps_order and _is_monotonic(arg, var, linear=linear) for arg in moving)


def _every_value(box: _Box, monotonic: set[Var], most: int) -> list[list[Expr]] | None:
    """The values of each axis that need trying, where they are few enough to try them all."""
    values: list[list[Expr]] = []
    for var, (first, last) in box.items():
        if var in monotonic:
            values.append([first, last])
        elif isinstance(first, Const) and isinstance(last, Const) and last.value - first.value < most:
            values.append([build.const(value) for value in range(int(first.value), int(last.value) + 1)])
        else:
            return None
    limit = min(most, _MAX_SYMBOLIC_POINTS) if monotonic else most
    return values if math.prod(max(len(each), 1) for each in values) <= limit else None


def _likely_values(box: _Box, exprs: Sequence[Expr]) -> list[list[Expr]]:
    """An index with `// 2` or `% 2` repeats its pattern, so its extremes are in the first or last period."""
    period = min(math.lcm(*(abs(build.integer(divisor) or 1) for _, divisor in _divisions(exprs))), _MAX_PERIOD)
    return [
        [end for step in range(period) for end in (build.sub(last, step), build.add(first, step))]
        for first, last in box.values()
    ]


def _divisions(exprs: Sequence[Expr]) -> list[tuple[Expr, Expr]]:
    names = ("floor_div", "floor_mod", "quotient", "remainder")
    return [(node.args[0], node.args[1]) for node in walk(*exprs) if isinstance(node, Op) and node.name in names]


def _boundaries(exprs: Sequence[Expr]) -> Iterator[Expr]:
    """Expressions that are 0 where a comparison is about to change, or a remainder is greatest."""
    for node in walk(*exprs):
        if isinstance(node, Op) and solver.inequalities(node):
            offset = {"lt": 1, "gt": -1}.get(node.name, 0)
            yield build.add(build.sub(*node.args), offset)
    for value, divisor in _divisions(exprs):
        if value.dtype is DType.INT64:
            yield build.add(build.sub(value, divisor), 1)


def _on_boundaries(place: dict[Expr, Expr], box: _Box, boundaries: Sequence[Expr]) -> Iterator[dict[Expr, Expr]]:
    for boundary, var in itertools.product(boundaries, box):
        count, rest = linear_in(boundary, var)
        if abs(count) == 1:
            yield place | {var: build.mul(-count, build.substitute(rest, place))}
