"""Keeps every read inside its tensor: by its edge rule, by proof, by a condition of the call, or by a clamp."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from aotpack.dtypes import DType
from aotpack.ir import build, folding
from aotpack.ir.build import all_of, less, negate
from aotpack.ir.expr import Axis, Expr, Op, Var, variables, walk
from aotpack.ir.facts import Facts, is_geometric
from aotpack.ir.intervals import MAX_AXIS
from aotpack.ir.notation import notation
from aotpack.ir.program import Refusal
from aotpack.ir.simplify import in_range, simplify
from aotpack.language.extremes import extreme_points
from aotpack.language.source import SpecError
from aotpack.language.syntax import Subscript


@dataclass(frozen=True)
class Place:
    """Where a read is evaluated: at each point of the axes that meets the conditions."""

    axes: tuple[Axis, ...]
    conditions: tuple[Expr, ...]


class Bounds:
    """Gathers what a call must satisfy, as a function's statements are checked."""

    def __init__(self, facts: Facts, params: Sequence[Var], edges: Mapping[str, str], default_edge: str | None) -> None:
        self._facts = facts
        self._params = frozenset(params)
        self._edges = edges
        self._default_edge = default_edge
        self.refusals: dict[Expr, Refusal] = {}
        self.promises: dict[Expr, None] = {}

    def promise(self, size: Expr) -> None:
        intervals = self._facts.intervals
        if any(isinstance(node, Op) and not intervals.fits(node) for node in walk(size)):
            self.promises[size] = None

    def limit(self, axis: Axis) -> None:
        for end in (axis.start, axis.stop):
            self.promise(end)
            too_far = simplify(build.any_of(less(end, -MAX_AXIS), less(MAX_AXIS, end)), self._facts)
            self._refuse(Refusal(too_far, f"the range of '{axis.var.name}' reaches {{}}, which is too far", (end,)))

    def confine(
        self, read: Subscript, indices: Sequence[Expr], shape: Sequence[Expr], place: Place
    ) -> tuple[tuple[Expr, ...], Expr]:
        """The indices to read, and the condition without which the value is 0 and nothing is read."""
        rule = self._edges.get(read.tensor.name, self._default_edge)
        confined, present = [], []
        for dimension, (index, size) in enumerate(zip(indices, shape, strict=True)):
            if rule is None and self._is_checked(read, dimension, index, size, place):
                confined.append(index)
            elif rule == "zero":
                confined.append(index)
                present.append(in_range(index, size))
            else:
                confined.append(_apply_rule(rule or "clamp", index, size))
                present.append(less(0, size))
        return tuple(confined), all_of(*present)

    def _is_checked(self, read: Subscript, dimension: int, index: Expr, size: Expr, place: Place) -> bool:
        """Whether the index is in range in every call that isn't refused."""
        if not is_geometric(index) or variables(index) & self._params:
            return False
        inside = self._facts.within(place.axes)
        if inside.assuming(*place.conditions).proves(in_range(index, size)):
            return True
        index = self._unwrapped(simplify(index, inside), place.axes)
        conditions = [self._unwrapped(simplify(condition, inside), place.axes) for condition in place.conditions]
        there = inside.assuming(*conditions)
        checked = True
        for side, outside in ((-1, less(index, 0)), (1, build.op("ge", index, size))):
            if there.proves(negate(outside)):
                continue
            points, complete = extreme_points(index, side, place.axes, conditions, self._facts)
            checked &= complete
            for point in points:
                failure = simplify(all_of(point.reached, build.substitute(outside, point.axes)), self._facts)
                if failure is not build.FALSE:
                    self._report(read, dimension, failure, build.substitute(index, point.axes), size, place)
        return checked

    def _report(self, read: Subscript, dimension: int, failure: Expr, index: Expr, size: Expr, place: Place) -> None:
        span = read.indices[dimension].span
        running = self._facts.assuming(*(less(axis.start, axis.stop) for axis in place.axes))
        message = f"'{read.tensor.name}' is read at index {{}} of axis {dimension}, whose size is {{}}"
        if running.proves(failure):
            shown = message.format(*(notation(simplify(value, running)) for value in (index, size)))
            hint = "narrow the range with `where`, guard the read with `if`, or give a rule such as `edges: clamp`"
            raise SpecError(span, shown, hint)
        failing = self._facts.assuming(failure)
        shown_values = simplify(index, failing), simplify(build.maximum(size, 0), failing)
        self._refuse(Refusal(failure, f"{message} (line {span.line} of its spec)", shown_values))

    def _refuse(self, refusal: Refusal) -> None:
        if refusal.condition is not build.FALSE:
            self.refusals.setdefault(refusal.condition, refusal)

    def _unwrapped(self, expr: Expr, axes: Sequence[Axis]) -> Expr:
        """`y * W + x` could wrap, for all that intervals show. Have the call check that it doesn't."""
        if not isinstance(expr, Op) or not is_geometric(expr) or expr.name in ("floor_mod", "remainder"):
            return expr
        if expr.name.startswith("wrap_"):
            magnitude = self._magnitude(expr, axes)
            if magnitude is None:
                return expr
            self.promise(magnitude)
            return build.op(folding.PLAIN_FORM[expr.name], *(self._unwrapped(arg, axes) for arg in expr.args))
        return build.with_children(expr, [self._unwrapped(arg, axes) for arg in expr.args])

    def _magnitude(self, expr: Expr, axes: Sequence[Axis]) -> Expr | None:
        """A bound on the absolute value, from sizes alone. It is left unfolded, since folding would wrap."""
        if expr.dtype is not DType.INT64:
            return None
        if axis := next((axis for axis in axes if axis.var is expr), None):
            return simplify(build.maximum(build.op("abs", axis.start), build.op("abs", axis.stop)), self._facts)
        if isinstance(expr, Var):
            return None if expr in self._params else expr
        if isinstance(expr, Op) and _is_arithmetic(expr):
            parts = [part for arg in expr.args if (part := self._magnitude(arg, axes))]
            if len(parts) < len(expr.args):
                return None
            name = "mul" if expr.name.endswith("mul") else "add"
            return Op(name, tuple(parts), expr.dtype) if len(parts) == 2 and not _divides(expr) else parts[0]
        # A large factor is a hash's, which means to wrap.
        largest = max(map(abs, self._facts.intervals.within(axes).of(expr)))
        return build.const(largest) if largest <= 1 << 20 else None


def _divides(expr: Op) -> bool:
    return expr.name in ("floor_div", "quotient")


def _is_arithmetic(expr: Op) -> bool:
    return _divides(expr) or folding.PLAIN_FORM.get(expr.name, expr.name) in ("add", "sub", "mul", "neg")


def _apply_rule(rule: str, index: Expr, size: Expr) -> Expr:
    if rule == "clamp":
        return build.minimum(build.maximum(index, 0), build.sub(size, 1))
    if isinstance(index, Op) and index.name == "saturate" and index.args[0].dtype is DType.UINT64:
        # Saturating would lose the index's place in the pattern.
        period = build.sub(build.mul(size, 1 if rule == "wrap" else 2), 2 if rule == "reflect" else 0)
        index = build.convert(build.op("floor_mod", index.args[0], build.convert(period, DType.UINT64)), index.dtype)
    return build.op("floor_mod" if rule == "wrap" else rule, index, size)
