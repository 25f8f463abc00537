"""YAML as a tree of text with positions. No scalar is interpreted here, so `no`, `y` and `1e-3` stay as written."""

import re
from dataclasses import dataclass
from typing import Any

import yaml

from aotpack.language.limits import MAX_NESTING, MAX_SPEC_BYTES, MAX_VALUES, MAX_WORDS
from aotpack.language.source import UNREADABLE, Source, Span, SpecError, Text

_ESCAPE = re.compile(r"\\(x..|u....|U........|.)", re.S)
_WORD = re.compile(r"[\w.]+|\S")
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
        if problem.character == 0 and source.text.isascii():
            hint = "if PowerShell's >> added to the file, that part is UTF-16: save all of it as UTF-8"
        else:
            hint = "save the file as UTF-8 text"
        raise SpecError(span, f"the character U+{problem.character:04X} can't be in a spec", hint) from None
    return Table((), Span(source, 0, 0)) if root is None else _Converter(source).convert(root, 0)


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


def _require_small(depth: int, values: int, span: Span) -> None:
    if depth > MAX_NESTING:
        raise SpecError(span, f"this is nested more than {MAX_NESTING} deep")
    if values > MAX_VALUES:
        raise SpecError(span, f"the spec has more than {MAX_VALUES:,} values", "pass a large table as an input")


class _Composer(yaml.BaseLoader):
    """Stops at the limits, so that a refusal doesn't wait for the rest of the file."""

    def __init__(self, source: Source) -> None:
        super().__init__(source.text)
        self._source = source
        self._depth = self._values = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        self._depth += 1
        self._values += 1
        start = parent.start_mark.index if parent else 0
        _require_small(self._depth, self._values, Span(self._source, start, start + 1))
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def fetch_more_tokens(self) -> None:
        try:
            super().fetch_more_tokens()
        except (ValueError, OverflowError):  # PyYAML lets these out for "\UFFFFFFFF"
            raise SpecError(Span(self._source, self.index, self.index + 1), "this number is out of range") from None


class _Converter:
    """Writes aliases out. They can make a small file endless, or huge, so the limits are held again."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._values = self._characters = self._words = 0

    def convert(self, node: yaml.Node, depth: int) -> Node:
        span = Span(self._source, node.start_mark.index, node.end_mark.index)
        self._values += 1
        _require_small(depth, self._values, span)
        if isinstance(node, yaml.ScalarNode):
            self._count(node.value, span)
            return _scalar(node, span)
        if isinstance(node, yaml.SequenceNode):
            return Items(tuple(self.convert(item, depth + 1) for item in node.value), span)
        entries: dict[str, tuple[Text, Node]] = {}
        for key_node, value in node.value:
            key = self.convert(key_node, depth + 1)
            if not isinstance(key, Text):
                raise SpecError(key.span, "a key must be a name")
            if key.value == "<<":
                raise SpecError(key.span, "a spec has no merge keys", "write the entries out, or alias the whole value")
            if key.value in entries:
                first = entries[key.value][0].span
                raise SpecError(key.span, f"'{key.value}' is given twice", f"the first is on line {first.line}")
            entries[key.value] = key, self.convert(value, depth + 1)
        return Table(tuple(entries.values()), span)

    def _count(self, value: str, span: Span) -> None:
        self._characters += len(value)
        self._words += len(_WORD.findall(value))
        if self._characters > MAX_SPEC_BYTES:
            message = f"with its aliases written out, the spec is larger than the limit, {MAX_SPEC_BYTES:,} bytes"
            raise SpecError(span, message)
        if self._words > MAX_WORDS:
            message = f"the spec has more than {MAX_WORDS:,} names, numbers and symbols"
            raise SpecError(span, message, "use reductions, or several functions")


def _scalar(node: yaml.ScalarNode, span: Span) -> Text:
    # JSON writes a character past U+FFFF as two escapes.
    value = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = Text(value, span, _locate(value, span, node.style))
    if stray := re.search(rf"^[^#\n{UNREADABLE}]*+{UNREADABLE}", value, re.MULTILINE):
        hint = "only comments may be in a Windows code page: save the file as UTF-8"
        raise SpecError(text.part(stray.end() - 1, stray.end()), "this is not UTF-8 text", hint)
    return text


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
