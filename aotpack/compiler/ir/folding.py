"""What operations give on constants."""

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from aotpack.compiler.ir.expr import Number
from aotpack.interface.dtypes import DType

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")
}


def _trunc_div(a: int, b: int) -> int:
    return int(Fraction(a, b)) if b else 0


def _mirror(index: int, period: int, turn: int) -> int:
    index = index % period if period > 0 else 0
    return min(index, turn - index)


# Exact, before the result is fitted to its type.
INTEGER_OPS: dict[str, Callable[..., int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "neg": operator.neg,
    "floor_div": lambda a, b: a // b if b else 0,
    "floor_mod": lambda a, b: a % b if b else 0,
    "trunc_div": _trunc_div,
    "trunc_mod": lambda a, b: a - b * _trunc_div(a, b) if b else 0,
    "shift_left": lambda a, b: a << b if 0 <= b < 64 else 0,
    "shift_right": lambda a, b: a >> (b if 0 <= b < 64 else 64),
    "bit_and": operator.and_,
    "bit_or": operator.or_,
    "bit_xor": operator.xor,
    "bit_not": operator.invert,
    "min": min,
    "max": max,
    "abs": abs,
    "floor_log2": lambda a: max(a, 1).bit_length() - 1,
    "reflect": lambda index, size: _mirror(index, 2 * size - 2, max(2 * size - 2, 0)),
    "symmetric": lambda index, size: _mirror(index, 2 * size, max(2 * size - 1, 0)),
}
# The operations that mean the same as another wherever their promise holds, or wherever nothing overflows.
PLAIN_FORM = {
    "wrap_add": "add",
    "wrap_sub": "sub",
    "wrap_mul": "mul",
    "quotient": "floor_div",
    "remainder": "floor_mod",
    "shl": "shift_left",
    "shr": "shift_right",
}
# Rounding these through float64 first gives the same float32.
_FLOAT_OPS = ("add", "sub", "mul", "neg", "abs")


def fit(value: Number, dtype: DType) -> Number:
    """`value` as `convert` gives it."""
    if dtype is DType.BOOL:
        return bool(value)
    if dtype.is_float:
        return _round_to(value, dtype)
    low, high = dtype.limits
    return (int(value) - low) % (high - low + 1) + low


def evaluate(name: str, values: Sequence[Number], dtype: DType) -> Number | None:
    """The result, or None for an operation whose last bit is the device's to decide."""
    if name in COMPARISONS:
        return COMPARISONS[name](*values)
    if name == "not":
        return not values[0]
    if name == "convert":
        return fit(values[0], dtype)
    if name == "saturate":
        low, high = dtype.limits
        return 0 if values[0] != values[0] else int(min(max(values[0], low), high))
    name = PLAIN_FORM.get(name, name)
    if name in (_FLOAT_OPS if dtype.is_float else INTEGER_OPS):
        return fit(INTEGER_OPS[name](*values), dtype)
    return None


def _round_to(value: Number, dtype: DType) -> float:
    if value == 0 or (isinstance(value, float) and not math.isfinite(value)):
        return float(value)
    precision, max_exponent = dtype.float_format
    exponent = abs(value).bit_length() if isinstance(value, int) else math.frexp(value)[1]
    step = Fraction(2) ** (max(exponent, 2 - max_exponent) - precision)
    size = round(abs(Fraction(value)) / step) * step
    magnitude = math.inf if size > dtype.largest_float else float(size)
    return -magnitude if value < 0 else magnitude
