"""C++ as text: where its comments and literals are, and what a compiler needs changed in a file as people save it."""

import re
from collections.abc import Iterator
from pathlib import Path

from aotpack.text.reading import CURLY_QUOTES, decode, plain

_COMMENT_OR_LITERAL = r"""
    (?P<comment> //(?: [^\n\\] | \\\n? )*+ | /\*.*?(?:\*/|\Z) )
  | (?P<literal> (?<!\w)(?:u8|[uUL])?R"(?P<mark>[^\s()\\]{0,16})\(.*?(?:\)(?P=mark)"|\Z)
               | "(?:[^"\\\n]|\\.)*+"? | '(?:[^'\\\n]|\\.)*+'?
               | (?<![\w.])\.?\d[\w.]*+'[\w.']*+ )  # of numbers, only those with a separator
"""
_FLAGS = re.VERBOSE | re.DOTALL | re.ASCII
_PIECE = re.compile(_COMMENT_OR_LITERAL, _FLAGS)
_TYPOGRAPHY = rf"""(?P<curly> [{CURLY_QUOTES}](?:[^{CURLY_QUOTES}"\\\n]|\\.)*+[{CURLY_QUOTES}"]? ) | [^\x00-\x7f]"""
_INCLUDE = re.compile(r'^[ \t]*+#[ \t]*+include[ \t]*+["<][^">\n]++[">]', re.MULTILINE)


def comment_starts(text: str) -> Iterator[int]:
    return (piece.start() for piece in _PIECE.finditer(text) if piece["comment"])


def code_alone(text: str, with_literals: bool = False) -> str:
    """With blanks for the comments, and for strings and characters, so that all else keeps its line and column."""

    def blanked(piece: re.Match[str]) -> str:
        is_kept = piece["literal"] and (with_literals or piece[0][0] in ".0123456789")
        return piece[0] if is_kept else "\n".join(" " * len(line) for line in piece[0].split("\n"))

    return _PIECE.sub(blanked, text)


def cpp_source(data: bytes, origin: Path | str) -> bytes:
    """A C++ file as a compiler on any OS needs it. Lines keep their numbers, and strings and comments their text."""
    text = decode(data, origin, "surrogateescape")
    if not text.isascii():
        text = re.sub(f"{_COMMENT_OR_LITERAL}|{_TYPOGRAPHY}", _plain_piece, text, flags=_FLAGS)
        text = decode(text.encode(errors="surrogateescape"), origin)  # what is left of another encoding is refused
    return _INCLUDE.sub(lambda line: re.sub(r"\\+", "/", line[0]), text).encode()


def _plain_piece(piece: re.Match[str]) -> str:
    text = piece[0]
    if piece["curly"]:
        return f'"{text[1:-1]}{plain(text[-1])}' if len(text) > 1 else '"'
    if piece["comment"]:
        # It means nothing in any encoding, unless a backslash may be half of a character, as in Shift JIS.
        return re.sub(r"[\udc80-\udcff](?!\\\n)", "?", text)
    return text if piece["literal"] else plain(text)
