"""The least and greatest value that an integer expression can take."""

import itertools
import math
from collections.abc import Mapping, Sequence

from aotpack.compiler.ir import folding
from aotpack.compiler.ir.expr import Axis, Const, Expr, Fold, Load, Named, Op, Read, Reduce, Var
from aotpack.system.recursion import recursive

Interval = tuple[int, int]

# No axis starts or stops further from 0: where that isn't plain, it's a condition of the call.
MAX_AXIS = 1 << 48


class Intervals:
    def __init__(self, known: Mapping[Var, Interval]) -> None:
        self.known = known
        self._cache: dict[Expr, Interval] = {}

    def of(self, expr: Expr) -> Interval:
        if expr not in self._cache:
            least, greatest = expr.dtype.limits
            low, high = self.unwrapped(expr)
            if isinstance(expr, Op) and expr.name in ("add", "sub", "mul", "neg", "saturate"):
                low, high = (min(max(end, least), greatest) for end in (low, high))
            self._cache[expr] = (low, high) if least <= low and high <= greatest else (least, greatest)
        return self._cache[expr]

    def fits(self, expr: Expr) -> bool:
        """Whether the last operation of `expr` never overflows."""
        return expr.dtype.holds(*self.unwrapped(expr))

    def within(self, axes: Sequence[Axis]) -> "Intervals":
        known = dict(self.known)
        for axis in axes:
            low = max(self.of(axis.start)[0], -MAX_AXIS)
            known[axis.var] = low, max(low, min(self.of(axis.stop)[1], MAX_AXIS) - 1)
        return Intervals(known)

    @recursive
    def unwrapped(self, expr: Expr) -> Interval:
        """As if the last operation had integers of any size."""
        match expr:
            case Const(value):
                return int(value), int(value)
            case Var():
                return self.known.get(expr, expr.dtype.limits)
            case Named():
                return self.of(expr.value)
            case Read(tensor=source) | Load(buffer=source) if source.values:
                return int(min(source.values)), int(max(source.values))
            case Read(tensor) if tensor.limits:
                return tensor.limits
            case Op("require", (value, _, _)):
                low, high = self.of(value)
                return low, max(high, low + 1)  # one value would be folded to a constant, and the alarm lost
            case Reduce(Fold.SUM, axes, term):
                count = math.prod(max(self.of(axis.stop)[1] - self.of(axis.start)[0], 0) for axis in axes)
                low, high = self.within(axes).of(term)
                return min(low, 0) * count, max(high, 0) * count
            case Op("select", (_, if_true, if_false)):
                return hull(self.of(if_true), self.of(if_false))
            case Op(name, args) if not any(arg.dtype.is_float for arg in args):
                found = of_operation(folding.PLAIN_FORM.get(name, name), [self.of(arg) for arg in args])
                return found or expr.dtype.limits
        return expr.dtype.limits


def hull(*intervals: Interval) -> Interval:
    return min(low for low, _ in intervals), max(high for _, high in intervals)


def of_operation(name: str, operands: Sequence[Interval]) -> Interval | None:
    """With integers of any size."""
    match name, operands:
        case "convert" | "saturate", [operand]:
            return operand
        case "add" | "sub" | "mul" | "neg" | "min" | "max" | "bit_not", _:
            return _at_corners(name, operands)
        case "shift_left", [_, (least, most)] if least >= 0 and most < 64:
            return _at_corners(name, operands)
        case "shift_left", [value, (_, most)]:
            return hull((0, 0), _at_corners(name, [value, (0, min(max(most, 0), 63))]))
        case "shift_right", [_, (least, _)] if least >= 0:
            return _at_corners(name, operands)
        case "floor_div" | "trunc_div", [_, (least, _)] if least > 0:
            return _at_corners(name, operands)
        case "floor_div" | "trunc_div" | "shift_right", [value, (least, _)] if least >= 0 or name == "shift_right":
            return hull((0, 0), value)
        case "floor_div" | "trunc_div", [(low, high), _]:
            return -max(-low, high), max(-low, high)
        case "floor_mod", [(low, high), (least, most)] if least >= 0:
            return 0, max(min(most - 1, high if low >= 0 else most), 0)
        case "floor_mod", [_, (least, most)]:
            return least + 1, max(most - 1, 0)
        case "reflect" | "symmetric", [_, (_, most)]:
            return 0, max(most - 1, 0)
        case "abs", [(low, high)]:
            return max(low, -high, 0), max(-low, high)
        case "bit_and", _ if any(low >= 0 for low, _ in operands):
            return 0, min(high for low, high in operands if low >= 0)
        case "bit_or" | "bit_xor", _ if all(low >= 0 for low, _ in operands):
            return 0, (1 << max(high for _, high in operands).bit_length()) - 1
        case "bit_and" | "bit_or" | "bit_xor", _:
            reach = 1 << max(max(~low, high) for low, high in operands).bit_length()
            return -reach, reach - 1
        case "lt" | "le" | "gt" | "ge", _:
            results = [int(folding.COMPARISONS[name](*corner)) for corner in itertools.product(*operands)]
            return min(results), max(results)
        case "eq" | "ne", [(low, high), (least, most)] if high < least or most < low:
            return int(name == "ne"), int(name == "ne")
    return None


def _at_corners(name: str, operands: Sequence[Interval]) -> Interval:
    results = [folding.INTEGER_OPS[name](*corner) for corner in itertools.product(*operands)]
    return min(results), max(results)
