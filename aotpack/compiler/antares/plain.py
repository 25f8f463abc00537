"""Works out the numbers, strings and containers that Python would, with no call and nothing executed."""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

from aotpack.compiler.antares.code import Code
from aotpack.compiler.antares.limits import MAX_BUILT, MAX_FORMAT_WIDTH, MAX_INTEGER_BITS
from aotpack.compiler.language.limits import MAX_SPEC_BYTES
from aotpack.compiler.language.source import Span, SpecError
from aotpack.errors import did_you_mean
from aotpack.system.recursion import recursive

_OPERATORS: dict[type[ast.AST], tuple[str, Callable[..., Any]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", operator.truediv),
    ast.FloorDiv: ("//", operator.floordiv),
    ast.Mod: ("%", operator.mod),
    ast.Pow: ("**", operator.pow),
    ast.LShift: ("<<", operator.lshift),
    ast.RShift: (">>", operator.rshift),
    ast.BitAnd: ("&", operator.and_),
    ast.BitOr: ("|", operator.or_),
    ast.BitXor: ("^", operator.xor),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.UAdd: ("+", operator.pos),
    ast.USub: ("-", operator.neg),
    ast.Invert: ("~", operator.invert),
    ast.Not: ("not", operator.not_),
}
_DESCRIPTIONS = {
    "a comprehension": (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
    "`import`": (ast.Import, ast.ImportFrom),
    "`def`": (ast.FunctionDef, ast.AsyncFunctionDef),
    "`class`": (ast.ClassDef,),
    "`del`": (ast.Delete,),
    "`:=`": (ast.NamedExpr,),
    "`@`": (ast.MatMult,),
    "`not in`": (ast.NotIn,),
    "`is not`": (ast.IsNot,),
    "unpacking with `*`": (ast.Starred,),
    "a slice": (ast.Slice,),
    "a set": (ast.Set,),
    "an annotation": (ast.AnnAssign,),
    "a literal of this kind": (ast.Constant,),
}
_SUPPORTED = "COMPUTE_V1 is parsed, never executed: it may have assignments, arithmetic, f-strings and one einstein_v2"
_SEQUENCES = (str, list, tuple)


class Evaluator:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.names: dict[str, Any] = {}
        self._built = 0
        self._f_string: Span | None = None  # before Python 3.12, what is inside one has no true place

    def span_of(self, node: ast.expr | ast.stmt | ast.keyword) -> Span:
        return self._f_string or self.code.span_of(node)

    def error(self, node: ast.expr | ast.stmt | ast.keyword, message: str, hint: str | None = None) -> SpecError:
        return SpecError(self.span_of(node), message, hint)

    @recursive
    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() | str() | None as constant):
                return self._limited(constant, node)
            case ast.Name(name):
                if name not in self.names:
                    raise self.error(node, f"'{name}' is not defined", did_you_mean(name, self.names))
                return self.names[name]
            case ast.List(items):
                return [self.value(item) for item in items]
            case ast.Tuple(items):
                return tuple(self.value(item) for item in items)
            case ast.Dict(keys, items):
                return {self._key(key, node): self.value(item) for key, item in zip(keys, items, strict=True)}
            case ast.Subscript(owner, index):
                return self._item(self.value(owner), self.value(index), node)
            case ast.UnaryOp(op, operand):
                return self.apply(op, [self.value(operand)], node)
            case ast.BinOp(left, op, right):
                return self.apply(op, [self.value(left), self.value(right)], node)
            case ast.Compare(left, ops, rights):
                sides = [self.value(side) for side in (left, *rights)]
                return all(self.apply(op, sides[n : n + 2], node) for n, op in enumerate(ops))
            case ast.BoolOp(op, (*leading, last)):
                settled = (each for each in map(self.value, leading) if bool(each) == isinstance(op, ast.Or))
                return first if (first := next(settled, self)) is not self else self.value(last)
            case ast.IfExp(test, if_true, if_false):
                return self.value(if_true if self.value(test) else if_false)
            case ast.JoinedStr(parts):
                outer, self._f_string = self._f_string, self.span_of(node)
                text = "".join(self._spent(self.value(part), node) for part in parts)
                self._f_string = outer
                return self._limited(text, node)
            case ast.FormattedValue(inner, conversion, form):
                return self._formatted(self.value(inner), conversion, self.value(form) if form else "", node)
        raise self.unsupported(node)

    def apply(self, op: ast.AST, operands: list[Any], node: ast.expr | ast.stmt) -> Any:
        symbol = self.symbol(op, node)
        kinds = " and ".join(map(kind_of, operands))
        match symbol, operands:
            case "%", [str(), _]:
                raise self.error(node, "formatting with `%` is not supported", "use an f-string")
            case ("**", [int(base), int(power)]) | ("<<", [int(base), int(power)]):
                grows = abs(base) > 1 if symbol == "**" else base != 0
                if grows and power > MAX_INTEGER_BITS:
                    raise self._too_large(node)
            case ("*", [int(count), other] | [other, int(count)]) if isinstance(other, _SEQUENCES):
                self._spend(len(other) * max(count, 0), node)
            case "+", [left, right] if isinstance(left, _SEQUENCES) and type(left) is type(right):
                self._spend(len(left) + len(right), node)
            case _ if symbol != "not" and not all(isinstance(each, int | float | str) for each in operands):
                raise self.error(node, f"'{symbol}' can't take {kinds}")
        try:
            return self._limited(_OPERATORS[type(op)][1](*operands), node)
        except TypeError:
            raise self.error(node, f"'{symbol}' can't take {kinds}") from None
        except OverflowError:
            raise self.error(node, "this is too large") from None
        except (ZeroDivisionError, ValueError) as problem:
            raise self.error(node, str(problem)) from None

    def symbol(self, op: ast.AST, node: ast.expr | ast.stmt) -> str:
        if type(op) not in _OPERATORS:
            raise self.error(node, f"{_described(op)} is not supported", _SUPPORTED)
        return _OPERATORS[type(op)][0]

    def unsupported(self, node: ast.expr | ast.stmt) -> SpecError:
        return self.error(node, f"{_described(node)} is not supported", _SUPPORTED)

    def _key(self, key: ast.expr | None, dictionary: ast.expr) -> str:
        if key is None:
            raise self.error(dictionary, "unpacking with `**` is not supported", _SUPPORTED)
        if not isinstance(name := self.value(key), str):
            raise self.error(key, f"a key must be a string, and this is {kind_of(name)}")
        return name

    def _item(self, owner: Any, index: Any, node: ast.expr) -> Any:
        if not isinstance(owner, (dict, *_SEQUENCES)) or not isinstance(index, str if isinstance(owner, dict) else int):
            raise self.error(node, f"{kind_of(owner)} can't be indexed by {kind_of(index)}")
        try:
            return owner[index]  # type: ignore[index]
        except LookupError:
            raise self.error(node, f"there is no item {index!r:.40}") from None

    def _formatted(self, value: Any, conversion: int, form: str, node: ast.expr) -> str:
        items = value if isinstance(value, list | tuple) else [value]
        if not all(isinstance(item, int | float | str) for item in items):
            raise self.error(node, "an f-string takes numbers, strings and flat lists of them")
        self._spend(8 * len(items) + sum(len(item) for item in items if isinstance(item, str)), node)
        if len(form) > MAX_FORMAT_WIDTH or any(int(digits) > MAX_FORMAT_WIDTH for digits in re.findall(r"\d+", form)):
            raise self.error(node, f"a format's width and precision are at most {MAX_FORMAT_WIDTH}")
        try:
            return format(value if conversion < 0 else str(value) if conversion == ord("s") else ascii(value), form)
        except (TypeError, ValueError, OverflowError):
            raise self.error(node, f"'{form}' is not a format for {kind_of(value)}") from None

    def _limited(self, value: Any, node: ast.expr | ast.stmt) -> Any:
        if isinstance(value, complex):
            raise self.error(node, "this is a complex number")
        if isinstance(value, int) and value.bit_length() > MAX_INTEGER_BITS:
            raise self._too_large(node)
        if isinstance(value, _SEQUENCES) and len(value) > MAX_SPEC_BYTES:
            raise self.error(node, f"this is longer than {MAX_SPEC_BYTES:,}, the limit")
        return value

    def _too_large(self, node: ast.expr | ast.stmt) -> SpecError:
        return self.error(node, f"this integer has more than {MAX_INTEGER_BITS} bits, the limit")

    def _spent(self, text: str, node: ast.expr) -> str:
        self._spend(len(text), node)
        return text

    def _spend(self, count: int, node: ast.expr | ast.stmt) -> None:
        self._built += count
        if self._built > MAX_BUILT:
            message = f"the strings and lists computed so far hold more than {MAX_BUILT:,} items, the limit"
            raise self.error(node, message)


def kind_of(value: Any) -> str:
    kinds = {int: "an integer", float: "a float", str: "a string", bool: "True or False", type(None): "None"}
    return kinds.get(type(value)) or f"a {type(value).__name__.lower()}"


def _described(node: ast.AST) -> str:
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return f"calling '{name}'"
        case ast.Call():
            return "this call"
        case ast.Attribute(attr=name):
            return f"the attribute '{name}'"
    named = (words for words, kinds in _DESCRIPTIONS.items() if isinstance(node, kinds))
    return next(named, f"`{type(node).__name__.lower()}`")
