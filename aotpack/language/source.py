"""A spec's text, places in it, and errors that point at them."""

import codecs
from dataclasses import dataclass
from pathlib import Path

from aotpack.errors import Error

# UTF-32's little-endian mark starts with UTF-16's, so it's tried first.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# What web pages and word processors put in place of spaces and quotes.
_LOOK_ALIKES = str.maketrans("\u00a0\u2007\u202f\u2018\u2019\u201c\u201d", "   ''\"\"")
_TAB_WIDTH = 4


@dataclass(frozen=True, eq=False)
class Source:
    path: Path
    text: str

    @staticmethod
    def read(path: Path) -> "Source":
        try:
            data = path.read_bytes()
        except OSError as problem:
            raise Error(f"can't read {path}: {problem.strerror}") from None
        encoding = next((name for mark, name in _BYTE_ORDER_MARKS if data.startswith(mark)), "utf-8-sig")
        # Only comments may hold more than ASCII, so a stray byte of some code page either is harmless or gets an error.
        text = data.decode(encoding, errors="replace").replace("\r\n", "\n").replace("\r", "\n")
        return Source(path, text.translate(_LOOK_ALIKES).expandtabs(_TAB_WIDTH).removesuffix("\x1a"))


@dataclass(frozen=True)
class Span:
    source: Source
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    @property
    def text(self) -> str:
        return " ".join(self.source.text[self.start : self.end].split())

    def to(self, last: "Span") -> "Span":
        return Span(self.source, self.start, last.end)


class SpecError(Error):
    """A fault in a spec, at a place in its file."""

    def __init__(self, span: Span, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.span = span

    def __str__(self) -> str:
        span = self.span
        line = span.source.text.split("\n")[span.line - 1].rstrip()
        shown = "".join(character if character.isprintable() else "?" for character in line.lstrip())
        offset = max(span.column - 1 - (len(line) - len(shown)), 0)
        carets = "^" * max(min(span.end - span.start, len(shown) - offset), 1)
        lines = [
            f"{span.source.path}:{span.line}:{span.column}: error: {self.message}",
            f"    {shown}",
            f"    {' ' * offset}{carets}",
        ]
        return "\n".join([*lines, f"  {self.hint}"] if self.hint else lines)


@dataclass(frozen=True)
class Text:
    """A YAML scalar's value, and where in the file each of its characters is."""

    value: str
    span: Span
    offsets: tuple[int, ...]

    def part(self, start: int, end: int) -> Span:
        if start >= len(self.offsets):
            last = len(self.value.rstrip())
            after = self.offsets[last - 1] + 1 if last else self.span.start
            return Span(self.span.source, after, after)
        return Span(self.span.source, self.offsets[start], self.offsets[max(end - 1, start)] + 1)
