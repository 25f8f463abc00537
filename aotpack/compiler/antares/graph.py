"""Finds, from the syntax alone, each statement's axes and their ranges, what it reads, and the program's arguments."""

import ast
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from aotpack.compiler.antares.code import Part
from aotpack.compiler.antares.declarations import Array, Extent, require_fitting, require_name
from aotpack.compiler.antares.envelope import Envelope
from aotpack.compiler.antares.plain import Evaluator
from aotpack.compiler.antares.statements import Statement, parse_statements, subscript
from aotpack.compiler.ir.program import Write
from aotpack.compiler.language.declarations import require_rank_limit
from aotpack.compiler.language.limits import MAX_AXES, MAX_DEPTH, MAX_INDEX_OPERATIONS
from aotpack.compiler.language.source import Span, SpecError
from aotpack.errors import did_you_mean
from aotpack.interface.dtypes import DType
from aotpack.system.recursion import recursive


@dataclass(frozen=True, eq=False)
class Step:
    statement: Statement
    target: Array
    axes: Mapping[str, Extent]  # those on the left come first
    kept: int  # how many of them are not reduced
    arrays: Mapping[str, Array]  # what its names stand for
    reads: frozenset[Array]


@dataclass(frozen=True)
class Graph:
    steps: tuple[Step, ...]  # those that feed an output
    inputs: tuple[Array, ...]
    outputs: tuple[Array, ...]


def build_graph(envelope: Envelope) -> Graph:
    arrays = dict(envelope.inputs)
    steps: list[Step] = []
    for statement in parse_statements(envelope.statements):
        steps.append(_step(statement, arrays, envelope.inputs))
        arrays[statement.target] = steps[-1].target

    read = {array for step in steps for array in step.reads}
    scatters = [step.statement for step in steps if step.statement.write is not Write.DEFINE]
    for scatter in scatters:
        if envelope.inputs[scatter.target] in read:
            message = f"'{scatter.target}' is read before it is scattered into, and it has no old contents"
            raise SpecError(scatter.left.span, message, "it starts as zeros; take the old values as another input")
    wanted = {steps[-1].statement.target, *envelope.extra_outputs, *(scatter.target for scatter in scatters)}
    outputs = [arrays[name] for name in sorted(wanted & {step.statement.target for step in steps})]
    inputs = [array for _, array in sorted(envelope.inputs.items()) if array in read]

    needed, live = set(outputs), []
    for step in reversed(steps):
        if step.target in needed:
            needed.update(step.arrays.values())
            live.append(step)
    return Graph(tuple(reversed(live)), tuple(inputs), tuple(outputs))


def _step(statement: Statement, arrays: Mapping[str, Array], inputs: Mapping[str, Array]) -> Step:
    name, left = statement.target, statement.left
    require_name(name, left.span)
    is_scatter = statement.write is not Write.DEFINE
    if is_scatter and (name not in inputs or arrays[name] is not inputs[name]):
        hint = "declare it there, and write it in one statement only"
        raise SpecError(left.span, f"a scatter needs a tensor of input_dict, and '{name}' is not one", hint)

    uses = _Uses(statement, arrays)
    kept = {} if is_scatter else uses.left_axes(left)
    if is_scatter:
        uses.visit(left, left.tree, is_read=False)
    uses.visit(statement.value, statement.value.tree)
    places = kept | uses.axes | {axis: statement.span for axis in statement.ranges if axis not in uses.axes}
    if len(places) > MAX_AXES:
        raise SpecError(statement.span, f"a statement has at most {MAX_AXES} axes, and this has {len(places)}")

    for axis, span in places.items():
        if axis not in uses.ranges:
            near = did_you_mean(axis, arrays) if axis[0].islower() else None
            raise SpecError(span, f"the axis '{axis}' has no range", near or f"add `where {axis} in 8`, with its size")
        if not (is_scatter or statement.fold or axis in kept):
            hint = f"add it on the left, or sum over '{axis}' with +=!"
            raise SpecError(span, f"the axis '{axis}' is not on the left", hint)
    axes = {axis: uses.ranges[axis] for axis in places}
    if not DType.INT64.holds(0, math.prod(max(extent.value, 1) for extent in axes.values())):
        raise SpecError(statement.span, "this statement's axes span more than 2^63 points")

    shape = inputs[name].shape if is_scatter else tuple(axes[axis] for axis in kept)
    require_fitting(name, shape, left.span)
    target = Array(name, shape, inputs[name].declared_type if is_scatter else None)
    return Step(statement, target, axes, len(axes if is_scatter else kept), uses.arrays, frozenset(uses.reads))


class _Uses:
    """Goes through a statement in the order that Python evaluates it, since an axis takes its first range."""

    def __init__(self, statement: Statement, known: Mapping[str, Array]) -> None:
        self._known = known
        self.ranges = dict(statement.ranges)
        self.axes: dict[str, Span] = {}
        self.arrays: dict[str, Array] = {}
        self.reads: set[Array] = set()

    def left_axes(self, left: Part) -> dict[str, Span]:
        found = subscript(left.tree)
        assert found
        require_rank_limit(len(found[1]), left.span)
        axes: dict[str, Span] = {}
        for position, index in enumerate(found[1]):
            match index:
                case ast.Name(name) if name not in axes and name not in self._known:
                    axes[name] = left.span_of(index)
                case ast.Constant(0):
                    axes[f"_{position}"], self.ranges[f"_{position}"] = left.span, Extent(1)
                case _:
                    hint = "to write at computed places, scatter with `=.`"
                    raise SpecError(left.span_of(index), "the indices on the left must be distinct axes", hint)
        return axes

    @recursive
    def visit(self, part: Part, node: ast.expr, is_read: bool = True) -> None:
        if found := subscript(node):
            self._subscript(part, node, *found, is_read)
        elif isinstance(node, ast.Name) and node.id in self._known:
            self.arrays[node.id] = self._known[node.id]
        elif isinstance(node, ast.Name):
            self.axes.setdefault(node.id, part.span_of(node))
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow | ast.LShift) and _is_constant(node):
            Evaluator(part).value(node)  # so that 9**9**9 is refused before any slow work
        elif isinstance(node, ast.List | ast.Tuple) and len(node.elts) > MAX_DEPTH:
            raise SpecError(part.span_of(node), f"a list in a statement has at most {MAX_DEPTH} items")
        else:
            asks_for_type = isinstance(node, ast.Attribute) and node.attr == "dtype"
            for child in _operands(node):
                self.visit(part, child, is_read and not asks_for_type)

    def _subscript(self, part: Part, node: ast.expr, name: str, indices: Sequence[ast.expr], is_read: bool) -> None:
        span = part.span_of(node)
        if name not in self._known:
            hint = did_you_mean(name, self._known) or "declare it in input_dict, or compute it in an earlier statement"
            raise SpecError(Span(span.source, span.start, span.start + len(name)), f"'{name}' is not defined", hint)
        array = self.arrays[name] = self._known[name]
        if len(indices) != len(array.shape):
            raise SpecError(span, f"'{name}' has rank {len(array.shape)}, and is indexed with rank {len(indices)}")
        if is_read:
            self.reads.add(array)
        for index in indices:
            if sum(isinstance(each, ast.expr) for each in ast.walk(index)) > MAX_INDEX_OPERATIONS:
                raise SpecError(part.span_of(index), f"an index has at most {MAX_INDEX_OPERATIONS:,} operations")
            self.visit(part, index, is_read or node is part.tree)
        for index, extent in zip(map(_bare, indices), array.shape, strict=True):
            if isinstance(index, ast.Name) and index.id in self.axes:
                self.ranges.setdefault(index.id, extent)


def _operands(node: ast.expr) -> Iterator[ast.expr]:
    if isinstance(node, ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp | ast.NamedExpr):
        return  # refused by name, later
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.keyword):
            yield child.value
        elif isinstance(child, ast.expr) and not (isinstance(child, ast.Name) and child is getattr(node, "func", None)):
            yield child


@recursive
def _is_constant(node: ast.expr) -> bool:
    return not isinstance(node, ast.Name | ast.Call) and all(map(_is_constant, _operands(node)))


def _bare(index: ast.expr) -> ast.expr:
    """Antares reads `N * 1 + 0` as `N`, and f-strings with a stride and a padding rely on that."""
    match index:
        case (
            ast.BinOp(inner, ast.Add() | ast.Sub(), ast.Constant(0))
            | ast.BinOp(ast.Constant(0), ast.Add(), inner)
            | ast.BinOp(inner, ast.Mult() | ast.Div() | ast.FloorDiv(), ast.Constant(1))
            | ast.BinOp(ast.Constant(1), ast.Mult(), inner)
        ):
            return _bare(inner)
    return index
