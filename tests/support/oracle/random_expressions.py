"""Writes random, valid expressions.

Each is written for a kind, which is all that validity depends on. The exact types are left to meet by chance.
"""

from dataclasses import dataclass
from random import Random

from tests.support.oracle.values import FLOATS, INTEGERS

# uint64 doesn't mix with signed types, so it stands apart. "any" is one of the first three, as a generic type may be.
KINDS = {"bool": ("bool",), "int": INTEGERS[:-1], "float": FLOATS, "uint64": ("uint64",)}

_SMALL = ("0", "1", "1", "2", "2", "3", "4", "5", "7", "8", "16")
_LARGE = ("31", "32", "33", "63", "64", "127", "255", "256", "65535", "2147483647", "4294967295", "(1 << 40)")
_NEGATIVE = ("(-1)", "(-2)", "(-3)", "(-128)", "(7 // -2)", "(-2147483648)", "(-9223372036854775807 - 1)")
_DYADIC = ("0.0", "0.5", "1.0", "2.0", "0.25", "1.5", "(-0.75)", "(-1.0)", "3.0", "(3 * 0.125)")
_AWKWARD = ("0.1", "1e-5", "1e10", "255.5", "pi", "inf", "(-inf)", "(-0.0)", "16777217.0")
_MATH = ("sqrt", "rsqrt", "exp", "exp2", "log", "log2", "log10", "sin", "cos", "tan", "atan", "tanh", "sigmoid", "erf")
_ROUNDINGS = ("floor", "ceil", "round", "trunc")
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


@dataclass(frozen=True)
class Tensor:
    name: str
    kind: str
    dimensions: tuple[str, ...]
    has_rule: bool = False


@dataclass(frozen=True)
class Axis:
    name: str
    span: str  # as `where` gives it
    extent: str
    within: str | None  # a dimension that it can't leave


@dataclass
class Writer:
    """Writes the expressions of one statement."""

    random: Random
    tensors: list[Tensor]
    tables: list[Tensor]
    scalars: dict[str, str]  # params and sizes, and their kinds
    constants: dict[str, str]
    types: dict[str, str]  # every type's name and kind, generic ones too
    axes: list[Axis]
    windows: list[Axis]  # those of the axes that are short and reduced
    style: str

    def pick(self, *options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def expression(self, kind, depth):
        """Never literals alone, whose exact arithmetic could be an error."""
        if depth <= 0 or self.chance(0.12):
            return self.leaf(kind, depth)
        if kind == "any" and self.chance(0.6):
            kind = self.pick("int", "int", "float", "float", "bool")
        if self.chance(0.1):
            return self.conversion(kind, self.expression(self.pick("any", "any", "any", "uint64"), depth - 1))
        if self.chance(0.22):
            return self.selection(kind, depth - 1)
        write = {"bool": self.condition, "float": self.floating, "any": self.arithmetic}.get(kind, self.integer)
        return write(kind, depth - 1)

    def operands(self, kind, depth, count=2):
        """One of the kind, and others that mix with it to give that kind, in any order."""
        operands = [self.expression(kind, depth), *(self.partner(kind, depth) for _ in range(count - 1))]
        self.random.shuffle(operands)
        return operands

    def partner(self, kind, depth):
        if kind != "bool" and self.chance(0.35):
            return self.literal(kind)
        if kind == "uint64" and self.chance(0.2):
            return f"uint32({self.expression('any', depth)})"
        others = {"int": ["bool"], "float": ["any", "any", "uint64"]}.get(kind, [kind])
        return self.expression(self.pick(*others) if self.chance(0.25) else kind, depth - self.pick(0, 1))

    def literal(self, kind):
        if kind in ("float", "any") and self.chance(0.6):
            kind = "float"
        elif kind != "uint64":
            kind = "int"
        if self.chance(0.15) and (names := [name for name, own in self.constants.items() if own == kind]):
            return self.pick("{}", "{}", "const({})").format(self.pick(*names))
        if self.chance(0.2) and (tables := [table for table in self.tables if table.kind == kind]):
            return self.read(self.pick(*tables), 0)
        if self.chance(0.06):
            return f"{self.type_of(kind)}.{self.pick('min', 'max')}"
        if kind == "float":
            return self.pick(*self.pick(_DYADIC, _DYADIC, _DYADIC, _AWKWARD))
        huge = ("18446744073709551615", "(1 << 63)")
        return self.pick(*self.pick(_SMALL, _SMALL, _SMALL, _LARGE, huge if kind == "uint64" else _NEGATIVE))

    def type_of(self, kind):
        return self.pick(*(name for name, own in self.types.items() if _is(own, kind)))

    def conversion(self, kind, operand):
        type = self.type_of(kind)
        return f"({operand}).cast(`{type}`)" if self.chance(0.1) else f"{type}({operand})"

    def selection(self, kind, depth):
        if self.chance(0.45):
            function, count = self.pick(("min", 2), ("max", 2), ("min", 3), ("max", 3), ("clamp", 3))
            return f"{function}({', '.join(self.operands(kind, depth, count))})"
        return self.choice([self.expression("bool", depth)], *self.operands(kind, depth))

    def choice(self, conditions, chosen, other):
        return self.pick(
            f"({chosen} if {' and '.join(conditions)} else {other})",
            f"({other} if {' or '.join(f'not {condition}' for condition in conditions)} else {chosen})",
            f"({chosen}).when([{', '.join(conditions)}], {other})",
        )

    def arithmetic(self, kind, depth):
        if self.chance(0.2):
            x = self.expression(kind, depth)
            return self.pick(f"(-{x})", f"abs({x})", f"({x} ** {self.pick(0, 1, 2, 2, 3, 5)})")
        return "({} {operator} {})".format(*self.operands(kind, depth), operator=self.pick(*"++--**%", "//"))

    def integer(self, kind, depth):
        if self.chance(0.6):
            return self.arithmetic(kind, depth)
        if self.chance(0.15):
            x = self.expression(kind, depth)
            return self.pick(f"(~{x})", f"(~{x})", f"{self.pick(*_ROUNDINGS)}({x})")
        return "({} {operator} {})".format(*self.operands(kind, depth), operator=self.pick("<<", ">>", *"&|^"))

    def floating(self, kind, depth):
        if self.chance(0.6):
            return self.arithmetic(kind, depth)
        if self.chance(0.25):
            return f"{self.pick(*_ROUNDINGS)}({self.expression(kind, depth)})"
        if self.chance(0.5):
            form = self.pick("({} / {})", "({} / {})", "({} / {})", "pow({}, {})", "atan2({}, {})", "({} ** ({} + 0))")
            return form.format(*self.operands(kind, depth))
        function, x = self.pick(*_MATH), self.expression(self.pick("float", "any"), depth)
        return f"({x}).call(`{function}`)" if self.chance(0.1) else f"{function}({x})"

    def condition(self, kind, depth):
        if self.chance(0.25):
            a, b = (self.expression(self.pick(kind, kind, "any"), depth) for _ in range(2))
            return self.pick(f"({a} and {b})", f"({a} or {b})", f"(not {a})", f"isnan({a})")
        if self.chance(0.15):
            a, b = self.operands(kind, depth)
            return self.pick(f"({a} & {b})", f"({a} | {b})", f"({a} ^ {b})", f"(~{a})")
        if self.axes and self.chance(0.3):
            return f"({self.position()} {self.pick(*_COMPARISONS)} {self.pick(self.position(), *_SMALL[:4])})"
        a, b = self.operands(compared := self.pick("int", "int", "float", "float", "any", "uint64", "bool"), depth)
        chain = f" {self.pick('<', '<=')} {self.expression(compared, depth)}" if self.chance(0.15) else ""
        return f"({a} {self.pick(*_COMPARISONS)} {b}{chain})"

    def leaf(self, kind, depth):
        scalars = [name for name, own in self.scalars.items() if _is(own, kind)]
        if scalars and self.chance(0.12):
            return self.pick(*scalars)
        if self.axes and _is("int", kind) and self.chance(0.1):
            return self.position()
        if tensors := [tensor for tensor in self.tensors if _is(tensor.kind, kind)]:
            return self.read(self.pick(*tensors, tensors[-1]), depth)
        read = self.read(self.pick(*self.tensors), depth)
        return f"({read} > {self.pick(0, 1, 2)})" if kind == "bool" else self.conversion(kind, read)

    def position(self, axis=None):
        """Arithmetic on axes and sizes, which the compiler's range analysis follows."""
        i = (axis or self.pick(*self.axes)).name if self.axes else self.pick("0", "1", "2")
        j = self.pick(*(axis.name for axis in self.axes), "1")
        n = self.pick(*(name for name in self.scalars if name.isupper()), "3")
        n = f"{self.pick(*self.axes).name}.val()" if self.axes and self.chance(0.1) else n
        c = self.pick(1, 1, 2, 3, 7)
        if self.chance(0.6):
            return self.pick(f"({i} + {c})", f"({i} - {c})", f"({i} + {j} - {c})", f"({i} - {j})")
        if self.axes and self.chance(0.3):
            i = self.position(axis)
        return self.pick(
            *(f"({i} * {c + 1} + {j})", f"({n} - {i})", f"({i} // {c + 1})", f"({i} % {c + 1})", f"({i} * {j})"),
            *(f"({i} // -{c})", f"({i} % {n})", f"({i} * {c} // {n})", f"({i} * {n} + {j})", f"abs({i} - {c})"),
            *(f"min({i}, {n})", f"max({i} - {c}, 0)", f"({i} >> 1)", f"({i} & {c})", f"({i} ^ 1)", f"(-{i})"),
            *(f"({i} * 1000000007 - {j})", f"({i} if {j} < {c} else {n})"),
            *(f"({i} + radius)", f"({i} * radius)", f"(({i} - radius) // 2)") * (3 * ("radius" in self.scalars)),
        )

    def read(self, tensor, depth):
        """Where the tensor has no rule: in range, or under a guard, or now and then by any data at all."""
        indices, guards, unused = [], [], list(self.axes)
        for dimension in tensor.dimensions:
            fitting = [axis for axis in unused if axis.within == dimension]
            axis = self.pick(*(fitting[:1] * 3 + fitting or unused or self.axes or [None]))
            unused = [other for other in unused if other is not axis]
            if fitting and self.style == "stencil" and self.chance(0.97 if tensor.has_rule else 0.3):
                index = self.neighbour(axis)
                guards += [] if tensor.has_rule or index == axis.name else [f"(0 <= {index} < {dimension})"]
            elif fitting and self.chance(0.7 if self.style == "wild" else 0.97):
                index = axis.name
            elif depth >= 0 and self.chance(0.2):
                index = self.gathered(tensor if tensor in self.tensors and self.chance(0.4) else None)
                if not tensor.has_rule and fitting and self.chance(0.3):
                    index = f"({axis.name} + int64({index} ^ {index}))"  # in range, though no proof shows it
                elif not tensor.has_rule and self.chance(0.2):
                    guards.append(f"(0 <= {index} < {dimension})".replace(index, f"int64({index})"))
                elif not tensor.has_rule:
                    index = self.confined(index, dimension)
            elif fitting and "radius" in self.scalars and self.chance(0.2):
                index = self.pick(f"{axis.name} + radius", f"{axis.name} * radius", f"{axis.name} // radius")
            elif tensor.has_rule:
                index = axis.name if axis and self.chance(0.2) else self.position(axis)
            elif fitting and self.chance(0.5):
                i, last = axis.name, f"{dimension} - 1"
                index = self.pick(f"{last} - {i}", f"{i} // 2", f"min({i} + 1, {last})", f"({i} + 2) % ({dimension})")
            elif dimension.isdigit() and (tensor in self.tables or self.chance(0.5)):
                index = self.pick(f"{self.position(axis)} % {dimension}", str(self.random.randrange(int(dimension))))
            else:
                index = self.position(axis) if axis else f"({self.pick(0, 1)} + ({dimension}) // 2)"
                both, either = [f"(0 <= {index} < {dimension})"], [f"({index} >= 0)", f"({index} <= {dimension} - 1)"]
                guards += self.pick(both, either)
            indices.append(index)
        text = f"{tensor.name}[{', '.join(indices)}]"
        if guards:
            return self.choice(guards, text, "bool(0)" if tensor.kind == "bool" else self.pick("0", "1", "3"))
        return text

    def confined(self, index, dimension):
        """Mostly in range, with a proof or without."""
        rest = f"int64({index}) % ({dimension})"
        return self.pick(index, rest, f"({rest} ^ 0)", f"({rest} ^ 0)", f"clamp(int64({index}), 0, {dimension} - 1)")

    def neighbour(self, axis):
        if axis in self.windows or self.chance(0.4):
            return axis.name
        step = self.pick(*(window.name for window in self.windows * 4), 1, 1, 2, 5)
        return f"({axis.name} {self.pick(*'++-')} {step}{self.pick('', '', ' - 1')})"

    def gathered(self, source=None):
        """An index that depends on data."""
        source = source or self.pick(*self.tensors)
        index = self.read(source, -1)
        if " if " in index or ".when" in index or source.kind not in ("int", "uint64"):
            index = f"{self.pick('int8', 'uint8', 'int32', 'uint32', 'int64')}({index})"
        elif source.kind == "uint64":
            return index
        return self.pick(index, index, f"({index} + {self.position()})", f"({index} % 5)", f"({index} >> 1)")


def _is(own, wanted):
    return own == wanted or (wanted == "any" and own != "uint64")
