"""Turns the right side of a statement into a term. As in Antares, what has no axis or tensor in it is plain Python."""

import ast
import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from aotpack.compiler.antares import functions, terms
from aotpack.compiler.antares.code import Part
from aotpack.compiler.antares.declarations import NAME, Array, read_type
from aotpack.compiler.antares.envelope import bind
from aotpack.compiler.antares.graph import Step
from aotpack.compiler.antares.macros import Expander
from aotpack.compiler.antares.plain import Evaluator, kind_of
from aotpack.compiler.antares.scope import Scope
from aotpack.compiler.antares.statements import subscript
from aotpack.compiler.antares.terms import Term
from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Axis, Expr
from aotpack.compiler.ir.simplify import simplify
from aotpack.compiler.language.bounds import Place
from aotpack.compiler.language.values import widened
from aotpack.errors import did_you_mean
from aotpack.interface.dtypes import DType
from aotpack.system.recursion import recursive

# Each one's arguments, and how many of them it needs.
_METHODS = {
    "when": (("conditions", "other", "merge_op"), 2),
    "cast": (("output_dtype",), 1),
    "call": (("func_name", "others", "output_dtype"), 1),
    "val": (("dim",), 0),
    "alter": (("name",), 1),
    "dtype": ((), 0),
    "up_cast": ((), 0),
}
_FUNCTIONS = ("const", "alter", "f_op")
_ALTERED = re.compile(rf" *({NAME.pattern}) *: *(?:([-+]?[0-9]{{1,30}})|([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)) *")


class Expressions(Evaluator):
    def __init__(self, part: Part, step: Step, axes: Mapping[str, Axis], scope: Scope) -> None:
        super().__init__(part)
        self.names = {**step.arrays, **{name: Term(axis.var, DType.INT32) for name, axis in axes.items()}}
        self._axes = axes
        self._scope = scope
        self._declared = scope.as_declared(list(axes.values()))
        self._facts = scope.facts.within(list(axes.values()))
        self._reads: dict[object, Term] = {}
        self._expander = Expander(scope.macros)
        self._conditions: tuple[Expr, ...] = ()

    @recursive
    def term(self, node: ast.expr) -> Term:
        return self._as_term(self.value(node), node)

    def index(self, node: ast.expr) -> Expr:
        term = self.term(node)
        if term.dtype.is_float:
            raise self.error(node, "an index must be an integer, and this is a float", "add .cast(`int32`)")
        index = build.saturate(term.expr, DType.INT64) if term.dtype is DType.UINT64 else term.at(DType.INT64)
        return simplify(index, self._facts.assuming(*self._conditions))

    def value(self, node: ast.expr) -> Any:
        if (found := subscript(node)) and isinstance(array := self.names.get(found[0]), Array):
            return self._read(array, found[1])
        match node:
            case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as op, right):
                first = self.value(left)
                truth = first.at(DType.BOOL) if isinstance(first, Term) else build.TRUE
                with self._given(truth if isinstance(op, ast.BitAnd) or truth is build.TRUE else build.negate(truth)):
                    return self.apply(op, [first, self.value(right)], node)
            case ast.Compare(left, ops, rights):
                sides = [self.value(side) for side in (left, *rights)]
                tests = [self.apply(op, sides[n : n + 2], node) for n, op in enumerate(ops)]
                return terms.condition(build.all_of(*(self._as_term(test, node).at(DType.BOOL) for test in tests)))
            case ast.BoolOp(op, parts):
                return terms.condition(self._joined(parts, any_holds=isinstance(op, ast.Or)))
            case ast.IfExp(test, if_true, if_false):
                return self._choose(self.term(test).at(DType.BOOL), if_true, if_false)
            case ast.Call(ast.Name(name)):
                return self._function(name, node)
            case ast.Call(ast.Attribute(owner, name)):
                return self._method(owner, name, node)
        return super().value(node)

    def apply(self, op: ast.AST, operands: list[Any], node: ast.expr | ast.stmt) -> Any:
        if not any(isinstance(operand, Term | Array) for operand in operands):
            return super().apply(op, operands, node)
        symbol, span = self.symbol(op, node), self.span_of(node)
        first, *rest = (self._as_term(operand, node) for operand in operands)
        if not rest:
            return self._wrapped(terms.unary(symbol, first, span))
        if symbol == "**":
            return functions.call_c("pow", [first, *rest], span).cast(terms.promoted(first, *rest))
        return self._wrapped(terms.binary(symbol, first, rest[0], span))

    def _wrapped(self, term: Term) -> Term:
        """Arithmetic on axes is exact, unless int32 would overflow at the sizes as written: a hash means to wrap."""
        if term.is_positional and self._declared and not DType.INT32.holds(*self._declared.of(term.expr)):
            return Term.of(term.at(DType.INT32))
        return term

    def _as_term(self, value: Any, node: ast.expr | ast.stmt) -> Term:
        if isinstance(value, Array):
            raise self.error(node, f"'{value.name}' is a tensor", f"index it: {value.name}[...]")
        if not isinstance(value, Term | int | float):
            raise self.error(node, f"expected a value, and this is {kind_of(value)}")
        return value if isinstance(value, Term) else terms.literal(value, self.span_of(node))

    @contextlib.contextmanager
    def _given(self, condition: Expr) -> Iterator[None]:
        outer, self._conditions = self._conditions, (*self._conditions, condition)
        yield
        self._conditions = outer

    def _read(self, array: Array, indices: list[ast.expr]) -> Term:
        place = Place(tuple(self._axes.values()), self._conditions)
        spans = [self.span_of(index) for index in indices]
        positions = [self.index(index) for index in indices]
        if build.FALSE in self._conditions:
            return Term.of(build.const(0, self._scope.dtype(array)))
        key = (array, *positions, *self._conditions)
        if key not in self._reads:
            self._reads[key] = self._scope.read(array, positions, spans, place)
        return self._reads[key]

    def _joined(self, tests: Iterable[ast.expr], any_holds: bool) -> Expr:
        """Each is evaluated only where those before it leave the answer open."""
        joined: Expr = build.FALSE if any_holds else build.TRUE
        for test in tests:
            with self._given(build.negate(joined) if any_holds else joined):
                joined = build.op("or" if any_holds else "and", joined, self.term(test).at(DType.BOOL))
        return joined

    def _choose(self, test: Expr, if_true: ast.expr, if_false: ast.expr) -> Term:
        with self._given(test):
            chosen = self.term(if_true)
        with self._given(build.negate(test)):
            other = self.value(if_false)
        if isinstance(other, int | float) and chosen.dtype.is_float:
            other = self._as_term(other, if_false).cast(chosen.dtype)
        return terms.choose(test, chosen, self._as_term(other, if_false))

    def _function(self, name: str, node: ast.Call) -> Term:
        if name not in _FUNCTIONS:
            hint = did_you_mean(name, _FUNCTIONS) or f"write x.call(`{name}`), or {name}[...] for a tensor"
            raise self.error(node.func, f"calling '{name}' is not supported", hint)
        if name == "f_op":
            if len(node.args) < 2 or node.keywords:
                raise self.error(node, "f_op takes a function's name, and then its arguments")
            return self._call(node.args[0], [self.term(arg) for arg in node.args[1:]], None)
        given = bind(self, node, ("other", "dtype"), required=1)
        if name == "const":
            return self._cast(self.term(given["other"]), given.get("dtype"))
        found = _ALTERED.fullmatch(self._string(given["other"])[:300])
        if found is None:
            raise self.error(node, "alter takes a name and a number", "write alter(`gain:1.5`)")
        default = self._as_term(int(found[2]) if found[2] else float(found[3]), node)
        return self._scope.alter(found[1], self._cast(default, given.get("dtype")), self.span_of(node))

    def _method(self, owner: ast.expr, name: str, node: ast.Call) -> Any:
        if name not in _METHODS:
            hint = did_you_mean(name, _METHODS) or f"the methods are {', '.join(_METHODS)}"
            raise self.error(node, f"the method '{name}' is not supported", hint)
        for keyword in node.keywords:
            keyword.arg = "output_dtype" if keyword.arg == "dtype" else keyword.arg
        given = bind(self, node, *_METHODS[name])
        match name:
            case "when":
                return self._when(owner, given)
            case "val":
                return self._size(owner, given.get("dim"), node)
            case "dtype":
                with self._given(build.FALSE):
                    typed = self.value(owner)
                return str(self._scope.dtype(typed) if isinstance(typed, Array) else self._as_term(typed, owner).dtype)
        term = self.term(owner)
        match name:
            case "cast":
                return self._cast(term, given["output_dtype"])
            case "up_cast":
                return term.cast(widened(term.dtype))
            case "alter":
                return self._scope.alter(self._string(given["name"]), term, self.span_of(node))
        others = self.value(given["others"]) if "others" in given else None
        others = others if isinstance(others, list | tuple) else [] if others is None else [others]
        args = [term, *(self._as_term(other, given["others"]) for other in others)]
        return self._call(given["func_name"], args, self._type(given.get("output_dtype")))

    def _when(self, owner: ast.expr, given: Mapping[str, ast.expr]) -> Term:
        merge = self._string(given["merge_op"]) if "merge_op" in given else "all"
        if merge not in ("all", "any"):
            raise self.error(given["merge_op"], "merge_op is `all` or `any`")
        conditions = given["conditions"]
        tests = conditions.elts if isinstance(conditions, ast.List | ast.Tuple) else [conditions]
        return self._choose(self._joined(tests, any_holds=merge == "any"), owner, given["other"])

    def _size(self, owner: ast.expr, dimension: ast.expr | None, node: ast.Call) -> Term | int:
        if isinstance(owner, ast.Name) and owner.id in self._axes and dimension is None:
            return Term(self._axes[owner.id].stop, DType.INT32)
        array, position = self.value(owner), self.value(dimension) if dimension else None
        if not (
            isinstance(array, Array) and isinstance(position, int) and -len(array.shape) <= position < len(array.shape)
        ):
            raise self.error(node, "val is for an axis, as N.val(), or for a tensor's dimension, as t.val(0)")
        extent = array.shape[position]
        return Term(self._scope.extent(extent, self.span_of(node)), DType.INT32) if extent.name else extent.value

    def _call(self, function: ast.expr, args: list[Term], dtype: DType | None) -> Term:
        name, span = self._string(function), self.span_of(function)
        if name in self._expander.macros:
            return self._wrapped(self._expander.call(name, args, span).cast(dtype or args[0].dtype))
        return functions.call(name, args, dtype, span)

    def _cast(self, term: Term, dtype: ast.expr | None) -> Term:
        return term.cast(self._type(dtype) or term.dtype)

    def _type(self, node: ast.expr | None) -> DType | None:
        name = self.value(node) if node else None
        return read_type(name, self.span_of(node)) if node and name is not None else None

    def _string(self, node: ast.expr) -> str:
        if not isinstance(text := self.value(node), str):
            raise self.error(node, f"expected a string in backticks, and this is {kind_of(text)}")
        return text
