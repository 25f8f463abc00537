"""Turns syntax into typed expressions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from aotpack.compiler.ir import build, folding
from aotpack.compiler.ir.expr import Axis, Const, Expr, Number, Op, Read, Tensor, walk
from aotpack.compiler.ir.intervals import hull
from aotpack.compiler.language import operators, syntax, values
from aotpack.compiler.language.bounds import Bounds, Place
from aotpack.compiler.language.limits import MAX_INDEX_OPERATIONS, MAX_SIZE_OPERATIONS
from aotpack.compiler.language.precision import Precision
from aotpack.compiler.language.scope import Scope, Table
from aotpack.compiler.language.source import SpecError
from aotpack.compiler.language.syntax import Attribute, Call, Choice, Literal, Name, Node, Operation, Subscript
from aotpack.compiler.language.values import Typed, Untyped, Value
from aotpack.errors import did_you_mean
from aotpack.interface.dtypes import DTYPES, MAX_SIZE, DType
from aotpack.system.recursion import recursive

_SIZE_OPS = frozenset({"add", "sub", "mul", "neg", "floor_div", "floor_mod", "min", "max"})


@dataclass(frozen=True)
class Checker:
    """Checks expressions at one place: within a statement's axes and the conditions around them, or outside any."""

    scope: Scope
    bounds: Bounds | None = None  # None where no tensor may be read
    axes: Mapping[str, Axis] = field(default_factory=dict)
    precision: Precision = field(default_factory=Precision)
    overrides: Mapping[str, Value] = field(default_factory=dict)  # other meanings for params
    conditions: tuple[Expr, ...] = ()
    in_index: bool = False
    in_size: bool = False

    @recursive
    def value(self, node: Node) -> Value:
        match node:
            case Literal(bool(truth)):
                return Typed.declared(Const(truth, DType.BOOL))
            case Literal(number):
                return values.literal(number, node.span)
            case Name():
                return self._name(node)
            case Subscript():
                return self._read(node)
            case Operation("and" | "or" as symbol, (left, right)):
                first = self._truth(left)
                second = self._given(first if symbol == "and" else build.negate(first))._truth(right)
                return Typed.declared(build.op(symbol, first, second))
            case Operation(symbol, (operand,)):
                inner = self._within(symbol)
                return operators.unary(symbol, inner.value(operand), inner.precision, node.span)
            case Operation(symbol, (left, right)):
                inner = self._within(symbol)
                return operators.binary(symbol, inner.value(left), inner.value(right), inner.precision, node.span)
            case Choice():
                test = self._truth(node.condition)
                sides = [self._given(test).value(node.if_true), self._given(build.negate(test)).value(node.if_false)]
                return operators.choice(test, sides, self.precision, node.span)
            case Call():
                return self._call(node)
            case Attribute():
                return self._attribute(node)
        hint = "put a list under constants" if isinstance(node, syntax.List) else "remove the quotes"
        raise SpecError(node.span, "expected a value here", hint)

    def index(self, node: Node) -> Expr:
        value = replace(self, precision=self.precision.apart, in_index=True).value(node)
        if values.is_float(value):
            hint = "use // to divide, or convert it: int32(floor(...))"
            raise SpecError(node.span, "an index must be an integer, and this is a float", hint)
        index = self.precision.cast(value, DType.INT64)
        _require_short(index, MAX_INDEX_OPERATIONS, "index", node)
        return index

    def number(self, node: Node) -> Number:
        value = self.value(node)
        known = value.expr if isinstance(value, Typed) else None
        number = value.number if isinstance(value, Untyped) else known.value if isinstance(known, Const) else None
        if number is None:
            raise SpecError(node.span, "expected a number here", "use literals, constants and + - * / only")
        return number

    def size(self, node: Node, *, params: bool = False) -> Expr:
        """A dimension, or an end of a range. Its arithmetic never wraps: a call where it would is refused."""
        value = replace(self, in_size=True).value(node)
        if values.is_float(value):
            raise SpecError(node.span, "a size must be an integer, and this is a float", self._float_size_hint(node))
        size = build.rewrite(self.precision.cast(value, DType.INT64), _without_wrapping)
        allowed = _SIZE_OPS | {"convert", "saturate", "abs"} if params else _SIZE_OPS
        if not params and (param := self._first_param(node)):
            message = f"'{param.name}' is a param, and only a reduced axis can take its range from one"
            raise SpecError(param.span, message, "make it a constant, or a size of an output")
        _require_short(size, MAX_SIZE_OPERATIONS, "size", node)
        if any(isinstance(part, Op) and part.name not in allowed for part in walk(size)):
            raise SpecError(node.span, "this is too involved for a size", "use + - * // %, min and max")
        if abs(build.integer(size) or 0) > MAX_SIZE:
            raise SpecError(node.span, f"this is more than the largest size, {MAX_SIZE:,}")
        return size

    def _first_param(self, node: Node) -> Name | None:
        params = {name for name, entry in self.scope.entries.items() if entry.kind == "param"}
        return next((part for part in syntax.walk(node) if isinstance(part, Name) and part.name in params), None)

    def _float_size_hint(self, node: Node) -> str:
        param = self._first_param(node)
        return f"a bare number is float32; write {param.name}: {{dtype: int32, default: ...}}" if param else "use //"

    def _within(self, operation: str) -> "Checker":
        return self if operators.passes_value_on(operation) else replace(self, precision=self.precision.apart)

    def _truth(self, node: Node) -> Expr:
        return self.precision.truth(replace(self, precision=self.precision.apart).value(node))

    def _given(self, condition: Expr) -> "Checker":
        return replace(self, conditions=(*self.conditions, condition))

    def _name(self, node: Name) -> Value:
        entry = self.scope.entries.get(node.name)
        if node.name in self.axes:
            if entry and not isinstance(entry.meaning, Tensor | Table) and not self.in_index:
                message = f"'{node.name}' is both an axis of this statement and {entry.described}"
                raise SpecError(node.span, message, "give the axis another name")
            axis, (low, high) = self.axes[node.name], DType.INT64.limits
            start = build.integer(axis.start)
            return Typed(axis.var, (low if start is None or start < 0 else 0, high))
        if entry is None:
            if node.name in operators.CONSTANTS:
                return values.literal(operators.CONSTANTS[node.name], node.span)
            if node.name in operators.FUNCTIONS:
                raise SpecError(node.span, f"'{node.name}' is a function", f"call it: {node.name}(...)")
            raise self.scope.undefined(node, [*self.axes, *operators.CONSTANTS, "True", "False"])
        if isinstance(entry.meaning, Tensor | Table):
            return self._read(Subscript(node, (), node.span))
        if self.in_size and entry.kind == "param" and not values.is_float(entry.meaning):
            return Typed.declared(self.precision.cast(entry.meaning, DType.INT64))
        return self.overrides.get(node.name, entry.meaning)

    def _read(self, node: Subscript) -> Value:
        source = find_tensor(self.scope, node)
        if self.bounds is None:
            raise SpecError(node.span, "a tensor can't be read here", "use sizes, scalar constants and literals")
        place = Place(tuple(self.axes.values()), self.conditions)
        indices, present = self.bounds.confine(node, [self.index(index) for index in node.indices], source.shape, place)

        def read(tensor: Tensor) -> Expr:
            return build.select(present, Read(tensor, indices), build.const(0, tensor.dtype))

        # Any read may give 0, by its edge rule.
        if isinstance(source, Table):
            return Untyped(lambda dtype: read(source.tensor(dtype)), source.limits and hull(source.limits, (0, 0)))
        if element := self.scope.entries[node.tensor.name].element:
            return replace(element, expr=read(source), limits=element.limits and hull(element.limits, (0, 0)))
        return Typed.declared(values.truth(read(source)) if source.holds_truths else read(source), source)

    def _call(self, node: Call) -> Value:
        name = node.function.name
        dtype = self.scope.find_type(name)
        require_function(self.scope, node)
        wanted, open_ended = operators.FUNCTIONS.get(name, 1), name in ("min", "max")
        if len(node.args) < wanted or (len(node.args) > wanted and not open_ended):
            count = f"{wanted} or more arguments" if open_ended else f"{wanted} argument{'s' * (wanted > 1)}"
            hint = "over an axis, use a statement with >=! or <=!" if open_ended else None
            raise SpecError(node.span, f"{name} takes {count}, and has {len(node.args)}", hint)
        inner = self._within("a conversion" if dtype else name)
        args = [inner.value(arg) for arg in node.args]
        if dtype is None:
            return operators.call(name, args, inner.precision, node.span)
        return Typed.declared(
            inner.precision.cast(args[0], dtype), args[0].source if isinstance(args[0], Typed) else None
        )

    def _attribute(self, node: Attribute) -> Value:
        if node.name.name != "val":
            dtype = self.scope.dtype(node.owner)
            low, high = (-dtype.largest_float, dtype.largest_float) if dtype.is_float else dtype.limits
            return Typed.declared(build.const(low if node.name.name == "min" else high, dtype))
        entry = self.scope.entries.get(node.owner.name)
        if not node.args and (axis := self.axes.get(node.owner.name)):
            return Typed.declared(build.maximum(build.sub(axis.stop, axis.start), 0))
        if not node.args and entry and entry.kind == "size":
            return self._name(node.owner)
        raise SpecError(node.span, "val() gives the extent of an axis, and takes no arguments")


def require_function(scope: Scope, node: Call) -> None:
    name = node.function.name
    dtype = scope.find_type(name)
    if entry := scope.entries.get(name):
        is_tensor = isinstance(entry.meaning, Tensor | Table)
        hidden = dtype or name in operators.FUNCTIONS
        hint = "it hides the built-in; rename it" if hidden else f"write {name}[...]" if is_tensor else None
        raise SpecError(node.function.span, f"'{name}' is {entry.described}, not a function", hint)
    if dtype is None and name not in operators.FUNCTIONS:
        hint = did_you_mean(name, [*operators.FUNCTIONS, *DTYPES])
        if name in ("sum", "mean", "prod"):
            hint = "a reduction is a statement of its own: total[i] +=! a[i, j]"
        raise SpecError(node.function.span, f"there is no function '{name}'", hint)


def find_tensor(scope: Scope, node: Subscript) -> Tensor | Table:
    name = node.tensor.name
    entry = scope.entries.get(name)
    if entry is None:
        if name in operators.FUNCTIONS or name in DTYPES:
            raise SpecError(node.tensor.span, f"'{name}' is a function, not a tensor", f"write {name}(...)")
        raise scope.undefined(node.tensor)
    if not isinstance(entry.meaning, Tensor | Table):
        raise SpecError(node.span, f"'{name}' is {entry.described} with one value", f"write {name}, with no indices")
    require_rank(node, entry.meaning.shape, entry.name)
    return entry.meaning


def require_rank(node: Subscript, shape: tuple[Expr, ...], declared: Name) -> None:
    if len(node.indices) != len(shape):
        has = f"{len(shape)} dimension{'s' * (len(shape) != 1)}"
        given = f"{len(node.indices)} {'index' if len(node.indices) == 1 else 'indices'}"
        hint = f"its shape comes from line {declared.span.line}"
        raise SpecError(node.span, f"'{node.tensor.name}' has {has}, and is given {given}", hint)


def _require_short(root: Expr, most: int, what: str, node: Node) -> None:
    """Signatures and messages state sizes and indices as text, where nothing is shared."""
    pending, count = [root], 0
    while pending:
        if isinstance(part := pending.pop(), Op):
            pending += part.args
            count += 1
        if count > most:
            raise SpecError(node.span, f"written out, this {what} has more than {most:,} operations")


def _without_wrapping(expr: Expr) -> Expr:
    if isinstance(expr, Op) and expr.name.startswith("wrap_"):
        return build.op(folding.PLAIN_FORM[expr.name], *expr.args)
    return expr
