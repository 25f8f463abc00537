"""Dimensions as a signature states them: integers, size names, + - * // %, min and max, in Python's syntax.

`//` and `%` round down and give 0 for a zero divisor. A dimension whose formula is negative is empty.
"""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from typing import TypeVar

from aotpack.errors import Error

T = TypeVar("T")

_OPERATORS: dict[type[ast.operator], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.FloorDiv: "floor_div",
    ast.Mod: "floor_mod",
}
_MEANINGS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "floor_div": lambda a, b: a // b if b else 0,
    "floor_mod": lambda a, b: a % b if b else 0,
    "min": min,
    "max": max,
}


def fold(formula: str, number: Callable[[int], T], size: Callable[[str], T], apply: Callable[[str, T, T], T]) -> T:
    """Rebuilds a formula from its leaves up. `apply` gets add, sub, mul, floor_div, floor_mod, min or max."""

    def visit(node: ast.expr) -> T:
        match node:
            case ast.Constant(value=int(value)):
                return number(value)
            case ast.Name(id=name):
                return size(name[1:])
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return apply("sub", number(0), visit(operand))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return apply(_OPERATORS[type(op)], visit(left), visit(right))
            case ast.Call(func=ast.Name(id="_min" | "_max" as name), args=[left, right], keywords=[]):
                return apply(name[1:], visit(left), visit(right))
        raise SyntaxError

    # A size may be named after one of Python's keywords.
    escaped = re.sub(r"\b(?=[A-Za-z_])", "_", formula)
    try:
        return visit(ast.parse(escaped, mode="eval").body)
    except (SyntaxError, ValueError, RecursionError):
        raise Error(f"'{formula}' is not a dimension", "use integers, size names, + - * // %, min and max") from None


def evaluate(formula: str, sizes: Mapping[str, int]) -> int:
    return max(0, fold(formula, int, sizes.__getitem__, lambda name, a, b: _MEANINGS[name](a, b)))


def size_names(formula: str) -> frozenset[str]:
    return fold(formula, lambda _: frozenset[str](), lambda name: frozenset([name]), lambda _, a, b: a | b)


def constant(formula: str) -> int | None:
    """None where it depends on a size."""
    return None if size_names(formula) else evaluate(formula, {})


def differs_by_a_margin(old: str, new: str) -> bool:
    """Whether the two sides grow alike, as W does with W - 8, W + 2 * B and W // 16 * 16."""

    def growth(side: str) -> int:
        small = dict.fromkeys(size_names(side), 1)
        first, second = (evaluate(side, small | dict.fromkeys(size_names(old), n * step)) for n in (1, 2))
        return second - first

    step = 45 << 16  # a multiple of any likely alignment
    return growth(old) == growth(new) != 0 or old == new
