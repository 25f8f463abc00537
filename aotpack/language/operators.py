"""What each operator and built-in function means."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from aotpack.dtypes import DType
from aotpack.ir import build, folding
from aotpack.language import values
from aotpack.language.limits import MAX_EXPONENT
from aotpack.language.source import Span, SpecError
from aotpack.language.values import Untyped, Value, apply, as_float, in_float32, is_float, literal, typed, widen

_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "div", "//": "floor_div", "%": "floor_mod"}
_BITWISE = {"&": "bit_and", "|": "bit_or", "^": "bit_xor", "<<": "shift_left", ">>": "shift_right"}
_LOGICAL = {"&": "and", "|": "or", "^": "ne"}
_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
_ON_FLOAT_LITERALS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}

_MATH = ("sqrt", "rsqrt", "exp", "exp2", "log", "log2", "log10", "sin", "cos", "tan", "atan", "tanh", "sigmoid", "erf")
_ROUNDING = ("floor", "ceil", "round", "trunc")
# How many arguments each takes; min and max take that many or more.
FUNCTIONS = {
    **dict.fromkeys((*_MATH, *_ROUNDING, "abs", "isnan", "const"), 1),
    **dict.fromkeys(("pow", "atan2", "min", "max"), 2),
    "clamp": 3,
}
CONSTANTS = {"pi": math.pi, "inf": math.inf}


def unary(symbol: str, operand: Value, span: Span) -> Value:
    if symbol == "not" or (symbol == "~" and _is_bool(operand)):
        return build.negate(values.truth(operand))
    if symbol == "~":
        _need_integers(symbol, [operand], span)
    if isinstance(operand, Untyped) and operand.number is not None and symbol != "+":
        return literal(-operand.number if symbol == "-" else ~int(operand.number), span)
    operand = widen(operand)
    if symbol == "+":
        return operand
    if symbol == "-" and not is_float(operand):
        return build.op("wrap_sub", 0, typed(operand))
    return apply(functools.partial(build.op, "neg" if symbol == "-" else "bit_not"), [operand], span)


def binary(symbol: str, left: Value, right: Value, span: Span) -> Value:
    if symbol in _COMPARISONS:
        return build.op(_COMPARISONS[symbol], *(typed(widen(side)) for side in values.unify([left, right], span)))
    if symbol in _LOGICAL and _is_bool(left) and _is_bool(right):
        return build.op(_LOGICAL[symbol], typed(left), typed(right))
    if symbol == "**":
        return _power(left, right, span)
    integers = not (is_float(left) or is_float(right))
    if symbol in _BITWISE:
        _need_integers(symbol, [left, right], span)
    elif symbol == "/" and integers:
        hint = "use // to round down, or float32(...) on one side for a fraction"
        raise SpecError(span, "'/' between two integers is ambiguous", hint)
    name = _BITWISE.get(symbol) or _ARITHMETIC[symbol]
    if isinstance(left, Untyped) and isinstance(right, Untyped) and None not in (left.number, right.number):
        # Arithmetic on literals is exact, so 1 << 40 and 1.0 / 3 mean what they say at every type.
        if symbol == "<<" and isinstance(left.number, int) and isinstance(right.number, int) and right.number >= 0:
            return literal(left.number << min(right.number, 64), span)
        if integers:
            return literal(folding.INTEGER_OPS[name](left.number, right.number), span)
        if symbol in _ON_FLOAT_LITERALS and right.number:
            return literal(float(_ON_FLOAT_LITERALS[symbol](left.number, right.number)), span)
    if integers and symbol in ("+", "-", "*"):
        name = "wrap_" + name
    return apply(functools.partial(build.op, name), [widen(left), widen(right)], span)


def call(name: str, args: Sequence[Value], span: Span) -> Value:
    if name in ("min", "max"):
        return apply(lambda *exprs: functools.reduce(functools.partial(in_float32, name), exprs), args, span)
    if name == "clamp":
        return apply(lambda value, low, high: in_float32("min", in_float32("max", value, low), high), args, span)
    if name == "const" or (name in _ROUNDING and not is_float(args[0])):
        return args[0]
    if name in _ROUNDING:
        return apply(functools.partial(in_float32, name), args, span)
    if name == "abs":
        return apply(functools.partial(build.op, name), [widen(args[0])], span)
    if name == "isnan":
        return build.op(name, typed(widen(args[0]))) if is_float(args[0]) else build.FALSE
    # Beside a float, an integer becomes that float at once, not float32 first.
    floats = [widen(arg) if any(map(is_float, args)) else as_float(arg) for arg in args]
    return apply(functools.partial(build.op, name), floats, span)


def _power(base: Value, exponent: Value, span: Span) -> Value:
    count = exponent.number if isinstance(exponent, Untyped) and exponent.integers else None
    if not isinstance(count, int) or count < 0:
        return call("pow", [base, exponent], span)
    if count > MAX_EXPONENT:
        message = f"a whole exponent is written out as products, so it is at most {MAX_EXPONENT}"
        raise SpecError(span, message, f"for a float, write ** {count}.0")
    if count == 0:
        return apply(lambda value: build.const(1, value.dtype), [widen(base)], span)
    result = widen(base)
    for bit in f"{count:b}"[1:]:
        result = binary("*", result, result, span)
        if bit == "1":
            result = binary("*", result, base, span)
    return result


def _is_bool(value: Value) -> bool:
    return not isinstance(value, Untyped) and value.dtype is DType.BOOL


def _need_integers(symbol: str, operands: Sequence[Value], span: Span) -> None:
    if any(map(is_float, operands)):
        hints = {"^": "a power is written **", "&": "for a condition write `and`", "|": "for a condition write `or`"}
        raise SpecError(span, f"'{symbol}' needs integers, not floats", hints.get(symbol, "convert with int32(...)"))
