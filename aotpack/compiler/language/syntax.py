"""Statements and expressions as they were written."""

from dataclasses import dataclass

from aotpack.compiler.language.limits import MAX_EXPONENT
from aotpack.compiler.language.source import Span

_POWER_STEPS = MAX_EXPONENT.bit_length() - 1


@dataclass(frozen=True)
class Literal:
    value: bool | int | float
    span: Span


@dataclass(frozen=True)
class Name:
    name: str
    span: Span


@dataclass(frozen=True)
class Quoted:
    text: str
    span: Span


@dataclass(frozen=True)
class List:
    items: tuple["Node", ...]
    span: Span


@dataclass(frozen=True)
class Subscript:
    tensor: Name
    indices: tuple["Node", ...]
    span: Span


@dataclass(frozen=True)
class Operation:
    """A unary or binary operator, by its symbol. A chain of comparisons is an `and` of them."""

    symbol: str
    operands: tuple["Node", ...]
    span: Span


@dataclass(frozen=True)
class Choice:
    condition: "Node"
    if_true: "Node"
    if_false: "Node"
    span: Span


@dataclass(frozen=True)
class Call:
    function: Name
    args: tuple["Node", ...]
    span: Span


@dataclass(frozen=True)
class Attribute:
    """`T.min`, or with arguments, `K.val()`."""

    owner: Name
    name: Name
    args: tuple["Node", ...]
    span: Span


Node = Literal | Name | Quoted | List | Subscript | Operation | Choice | Call | Attribute


@dataclass(frozen=True)
class Range:
    axis: Name
    start: Node | None
    stop: Node


@dataclass(frozen=True)
class Statement:
    target: Subscript
    operator: str  # without the optional `!`
    value: Node
    ranges: tuple[Range, ...]
    span: Span

    @property
    def is_scatter(self) -> bool:
        return self.operator.endswith(".")


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case List(parts) | Subscript(_, parts) | Operation(_, parts) | Call(_, parts) | Attribute(_, _, parts):
            return parts
        case Choice():
            return node.if_true, node.condition, node.if_false
    return ()


@dataclass(frozen=True)
class Measure:
    depth: int
    operations: int


_LEAF = Measure(depth=0, operations=1)


def measure(root: Node) -> Measure:
    """As it will be written out: `max(a, b, c)` is a chain, a power is its products, and `a < b < c` has `b` twice."""
    known: dict[int, Measure] = {}
    pending = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, Literal | Name):
            known[id(node)] = _LEAF
            continue
        if missing := [child for child in children(node) if id(child) not in known]:
            pending += [node, *missing]
            continue
        parts = [known[id(child)] for child in children(node)]
        is_power = isinstance(node, Operation) and node.symbol == "**"
        own = _POWER_STEPS if is_power else max(len(parts) - 1, 1) if isinstance(node, Call) else 1
        depth = max((own + part.depth for part in parts), default=0)
        known[id(node)] = Measure(depth, own + sum(part.operations for part in parts))
    return known[id(root)]


def walk(*roots: Node) -> list[Node]:
    """Every node, in reading order."""
    found: dict[int, Node] = {}
    pending = list(reversed(roots))
    while pending:
        node = pending.pop()
        if id(node) not in found:
            found[id(node)] = node
            pending += reversed(children(node))
    return list(found.values())
