"""YAML as a tree of text with positions. No scalar is interpreted here, so `no`, `y` and `1e-3` stay as written."""

import re
from dataclasses import dataclass
from typing import Any

import yaml

from aotpack.compiler.language.source import Source, Span, SpecError, Text
from aotpack.compiler.language.tally import Tally

_ESCAPE = re.compile(r"\\(x..|u....|U........|.)", re.S)
# For a file that isn't YAML, by the line where that shows.
_HINTS = {
    r"\s*```": "remove the lines with ```, which came with a copy from a web page",
    r"---": "a file holds one spec: put the next in a file of its own",
    r"\s*(//|/\*)": "a comment starts with #",
}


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
        raise SpecError(span, f"the character U+{problem.character:04X} can't be in a spec", "remove it") from None
    return Table((), Span(source, 0, 0)) if root is None else _convert(root, source)


def is_empty(node: Node) -> bool:
    return isinstance(node, Text) and node.value in ("", "~", "null", "Null", "NULL")


def _hint(source: Source, at: int) -> str:
    lines = source.text.split("\n")
    number = source.text.count("\n", 0, at)
    nearby = [*lines[max(number - 1, 0) : number + 1], lines[0] * lines[0].startswith("```")]
    if hint := next((hint for start, hint in _HINTS.items() for line in nearby if re.match(start, line)), None):
        return hint
    if source.text[at : at + 1] == "[":
        return 'inside { } or [ ], put quotes around a type with a shape: "float32[N]"'
    if source.text[at - 1 : at] == "\\" or re.search(r"\\[xuU]$", source.text[max(at - 2, 0) : at]):
        return "between double quotes, a backslash starts an escape: use single quotes"
    if source.has_tabs:
        return "a tab counts as 4 spaces here: indent with tabs alone or with spaces alone"
    return "check the indentation, and write several lines of statements as a block, after `compute: |`"


class _Composer(yaml.BaseLoader):
    """Counts as it reads. libyaml would be faster, but it refuses JSON's escapes for characters past U+FFFF."""

    def __init__(self, source: Source) -> None:
        super().__init__(source.text)
        self._source = source
        self._tally = Tally(source)

    def get_event(self) -> Any:
        event = super().get_event()  # type: ignore[no-untyped-call]
        self._tally.add(event)
        return event

    def fetch_more_tokens(self) -> None:
        try:
            super().fetch_more_tokens()
        except (ValueError, OverflowError):  # PyYAML lets these out for "\UFFFFFFFF"
            raise SpecError(Span(self._source, self.index, self.index + 1), "this number is out of range") from None


def _convert(node: yaml.Node, source: Source) -> Node:
    """Writes aliases out."""
    span = Span(source, node.start_mark.index, node.end_mark.index)
    if isinstance(node, yaml.ScalarNode):
        return _scalar(node, span)
    if isinstance(node, yaml.SequenceNode):
        return Items(tuple(_convert(item, source) for item in node.value), span)
    entries: dict[str, tuple[Text, Node]] = {}
    for key_node, value in node.value:
        key = _convert(key_node, source)
        if not isinstance(key, Text):
            raise SpecError(key.span, "a key must be a name")
        if key.value == "<<":
            raise SpecError(key.span, "a spec has no merge keys", "write the entries out, or alias the whole value")
        if key.value in entries:
            first = entries[key.value][0].span
            raise SpecError(key.span, f"'{key.value}' is given twice", f"the first is on line {first.line}")
        entries[key.value] = key, _convert(value, source)
    return Table(tuple(entries.values()), span)


def _scalar(node: yaml.ScalarNode, span: Span) -> Text:
    # JSON writes a character past U+FFFF as two escapes.
    value = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return Text(value, span, _locate(value, span, node.style))


def _locate(value: str, span: Span, style: str | None) -> tuple[int, ...]:
    """YAML changes only a scalar's white space, quotes and escapes, so the rest can be matched up in order."""
    raw = span.source.text[span.start : span.end]
    if raw == value:
        return tuple(range(span.start, span.end))
    if style == '"':
        raw = _ESCAPE.sub(lambda escape: " " * len(escape[0]), raw)
    position = raw.find("\n") + 1 if style in ("|", ">") else 0
    offsets = []
    for character in value:
        found = -1 if character.isspace() else raw.find(character, position)
        offsets.append(span.start + max(found, position))
        position = max(found + 1, position)
    return tuple(offsets)
