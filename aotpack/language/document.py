"""YAML as a tree of text with positions. No scalar is interpreted here, so `no`, `y` and `1e-3` stay as written."""

import re
from dataclasses import dataclass
from typing import Any

import yaml

from aotpack.language.source import Source, Span, SpecError, Text

_MAX_DEPTH = 32
_MAX_NODES = 1_000_000
_ESCAPE = re.compile(r"\\(x..|u....|U........|.)", re.S)


@dataclass(frozen=True)
class Items:
    items: tuple["Node", ...]
    span: Span


@dataclass(frozen=True)
class Table:
    entries: tuple[tuple[Text, "Node"], ...]
    span: Span


Node = Text | Items | Table


def read_document(source: Source) -> Node:
    try:
        root = _Composer(source).get_single_node()
    except yaml.MarkedYAMLError as problem:
        at = problem.problem_mark.index if problem.problem_mark else 0
        reason = ", ".join(filter(None, (problem.context, problem.problem)))
        raise SpecError(Span(source, at, at + 1), f"this is not valid YAML: {reason}", _hint(source, at)) from None
    except yaml.reader.ReaderError as problem:
        span = Span(source, problem.position, problem.position + 1)
        raise SpecError(span, "this character can't be in a spec", "save the file as UTF-8 text") from None
    return Table((), Span(source, 0, 0)) if root is None else _Converter(source).convert(root, 0)


def is_empty(node: Node) -> bool:
    return isinstance(node, Text) and node.value in ("", "~", "null")


def _hint(source: Source, at: int) -> str:
    if source.text[at : at + 1] == "[":
        return 'inside { } or [ ], put quotes around a type with a shape: "float32[N]"'
    return "check the indentation, and write several lines of statements as a block, after `compute: |`"


class _Composer(yaml.BaseLoader):
    """Stops at the depth limit: PyYAML's own time grows with the square of the depth."""

    def __init__(self, source: Source) -> None:
        super().__init__(source.text)
        self._source = source
        self._depth = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            start = parent.start_mark.index if parent else 0
            raise SpecError(Span(self._source, start, start + 1), f"this is nested more than {_MAX_DEPTH} deep")
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


class _Converter:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._count = 0

    def convert(self, node: yaml.Node, depth: int) -> Node:
        span = Span(self._source, node.start_mark.index, node.end_mark.index)
        self._count += 1
        # Aliases can make a small file endless, or huge.
        if depth > _MAX_DEPTH:
            raise SpecError(span, f"this is nested more than {_MAX_DEPTH} deep")
        if self._count > _MAX_NODES:
            raise SpecError(span, f"the spec has more than {_MAX_NODES:,} values", "pass a large table as an input")
        if isinstance(node, yaml.ScalarNode):
            return Text(node.value, span, _locate(node.value, span, node.style))
        if isinstance(node, yaml.SequenceNode):
            return Items(tuple(self.convert(item, depth + 1) for item in node.value), span)
        entries: dict[str, tuple[Text, Node]] = {}
        for key_node, value in node.value:
            key = self.convert(key_node, depth + 1)
            if not isinstance(key, Text):
                raise SpecError(key.span, "a key must be a name")
            if key.value in entries:
                first = entries[key.value][0].span
                raise SpecError(key.span, f"'{key.value}' is given twice", f"the first is on line {first.line}")
            entries[key.value] = key, self.convert(value, depth + 1)
        return Table(tuple(entries.values()), span)


def _locate(value: str, span: Span, style: str | None) -> tuple[int, ...]:
    """YAML changes only a scalar's white space, quotes and escapes, so the rest can be matched up in order."""
    raw = span.source.text[span.start : span.end]
    if style == '"':
        raw = _ESCAPE.sub(lambda escape: " " * len(escape[0]), raw)
    position = raw.find("\n") + 1 if style in ("|", ">") else 0
    offsets = []
    for character in value:
        found = -1 if character.isspace() else raw.find(character, position)
        offsets.append(span.start + max(found, position))
        position = max(found + 1, position)
    return tuple(offsets)
