"""Finds a statement's axes and the range of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Axis, Expr, Tensor, Var
from aotpack.compiler.ir.facts import Facts
from aotpack.compiler.ir.notation import notation
from aotpack.compiler.ir.simplify import simplify
from aotpack.compiler.language import operators, syntax
from aotpack.compiler.language.expressions import Checker, find_tensor
from aotpack.compiler.language.limits import MAX_AXES
from aotpack.compiler.language.scope import Scope, Table
from aotpack.compiler.language.source import Span, SpecError
from aotpack.compiler.language.syntax import Name, Statement, Subscript
from aotpack.errors import did_you_mean


@dataclass(frozen=True)
class _Use:
    """A dimension that an axis indexes bare."""

    size: Expr
    tensor: str
    span: Span


def find_axes(statement: Statement, shape: Sequence[Expr] | None, scope: Scope, facts: Facts) -> dict[str, Axis]:
    """Those on the left come first, in their order. `shape` is the target's, where it is declared."""
    left = [] if statement.is_scatter else _left_axes(statement.target)
    on_left = {name.name for name in left}
    _require_few(len(statement.ranges), statement)  # before the work that each one causes
    ranges = _where_ranges(statement, on_left, scope, facts)
    names: dict[str, Name] = {}
    for name in (*left, *_index_names(statement, {*on_left, *ranges}, scope), *(r.axis for r in statement.ranges)):
        names.setdefault(name.name, name)
    _require_few(len(names), statement)

    reads = [(node, find_tensor(scope, node).shape) for node in _subscripts(statement)]
    written = [] if shape is None else [(statement.target, shape)]
    axes = {}
    for word, name in names.items():
        if statement.operator == "=" and word not in on_left:
            hint = (
                did_you_mean(word, [*on_left, *scope.entries]) or f"add it on the left, or sum over '{word}' with +=!"
            )
            raise SpecError(name.span, f"the axis '{word}' is not on the left", hint)
        if word in ranges:
            start, stop, span = ranges[word]
            uses = [_Use(stop, "its `where`", span), *(_uses(word, written) if word in on_left else ())]
        else:
            start, uses = build.const(0), list(_uses(word, [*written, *reads]))
        if not uses:
            raise _no_range(name, [*written, *reads], scope)
        _require_agreement(word, uses, facts, has_where=word in ranges)
        axes[word] = Axis(Var(word), start, uses[0].size)
    return axes


def _require_few(axes: int, statement: Statement) -> None:
    if axes > MAX_AXES:
        message = f"a statement has at most {MAX_AXES} axes, and this has {axes:,}"
        raise SpecError(statement.span, message, "split the reduction into several statements")


def _left_axes(target: Subscript) -> list[Name]:
    names: list[Name] = []
    for index in target.indices:
        if not isinstance(index, Name) or index.name in (name.name for name in names):
            hint = "to write at computed places, scatter into a declared output with `=.`"
            raise SpecError(index.span, "the indices on the left must be axes, each used once", hint)
        names.append(index)
    return names


def _subscripts(statement: Statement) -> list[Subscript]:
    return [node for node in syntax.walk(*statement.target.indices, statement.value) if isinstance(node, Subscript)]


def _index_names(statement: Statement, known: set[str], scope: Scope) -> Iterator[Name]:
    """A name in an index is an axis, unless it already stands for a scalar."""
    for subscript in (statement.target, *_subscripts(statement)):
        for node in syntax.walk(*subscript.indices):
            if isinstance(node, Name) and (node.name in known or not _is_scalar(node.name, scope)):
                yield node


def _is_scalar(word: str, scope: Scope) -> bool:
    if entry := scope.entries.get(word):
        return not (isinstance(entry.meaning, Tensor | Table) and entry.meaning.shape)
    return word in operators.CONSTANTS


def _where_ranges(
    statement: Statement, on_left: set[str], scope: Scope, facts: Facts
) -> dict[str, tuple[Expr, Expr, Span]]:
    ranges = {}
    axis_names = on_left | {each.axis.name for each in statement.ranges}
    for each in statement.ranges:
        word = each.axis.name
        if word in ranges:
            raise SpecError(each.axis.span, f"'{word}' is given two ranges")
        ends = [each.start or syntax.Literal(0, each.stop.span), each.stop]
        for node in syntax.walk(*ends):
            if isinstance(node, Name) and node.name in axis_names - scope.entries.keys():
                hint = "use the widest range, and `... if condition else 0` for the terms"
                raise SpecError(node.span, f"a range can't depend on the axis '{node.name}'", hint)
        start, stop = (simplify(Checker(scope).size(end, params=word not in on_left), facts) for end in ends)
        if word in on_left and build.integer(start) != 0:
            message = f"'{word}' is on the left, so it starts at 0"
            raise SpecError(ends[0].span, message, "add the offset to its uses on the right")
        ranges[word] = start, stop, each.stop.span
    return ranges


def _uses(word: str, accesses: Sequence[tuple[Subscript, Sequence[Expr]]]) -> Iterator[_Use]:
    for node, shape in accesses:
        for index, size in zip(node.indices, shape, strict=True):
            if isinstance(index, Name) and index.name == word:
                yield _Use(size, f"'{node.tensor.name}'", index.span)


def _require_agreement(word: str, uses: Sequence[_Use], facts: Facts, *, has_where: bool) -> None:
    first = uses[0]
    for use in uses[1:]:
        if not facts.proves(build.equal(build.maximum(first.size, 0), build.maximum(use.size, 0))):
            sizes = f"{notation(first.size)} in {first.tensor}, but {notation(use.size)} in {use.tensor}"
            hint = f"make them agree, or choose the range: where {word} in {notation(first.size)}"
            raise SpecError(use.span, f"the axis '{word}' has size {sizes}", "make them agree" if has_where else hint)


def _no_range(name: Name, accesses: Sequence[tuple[Subscript, Sequence[Expr]]], scope: Scope) -> SpecError:
    indexed = (
        notation(size)
        for node, shape in accesses
        for index, size in zip(node.indices, shape, strict=True)
        if any(isinstance(part, Name) and part.name == name.name for part in syntax.walk(index))
    )
    hint = f"add `where {name.name} in {next(indexed, 'N')}`, or the range that you mean"
    scalars = [word for word in scope.entries if _is_scalar(word, scope) and len(word) > 1]
    return SpecError(name.span, f"the axis '{name.name}' has no range", did_you_mean(name.name, scalars) or hint)
