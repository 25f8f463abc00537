"""Turns a user's text file into text, however it was saved."""

import json
from pathlib import Path

from aotpack.errors import Error

MAX_SOURCE_BYTES = 64 << 20
_USUAL_BYTES = 1 << 16

# What web pages and word processors put in place of spaces and quotes: in Unicode, and as `decode` leaves the bytes
# that every Windows-125x code page has for them.
CURLY_APOSTROPHES = "\u2018\u2019\udc91\udc92"
CURLY_QUOTES = "\u201c\u201d\udc93\udc94"
_SPACES = dict.fromkeys("\u00a0\u2002\u2003\u2007\u2009\u202f\u3000\udca0", " ")
_INVISIBLE = dict.fromkeys("\u200b\u2060\ufeff", "")
_PLAIN_SPACES = str.maketrans(_SPACES | _INVISIBLE)
_PLAIN_QUOTES = str.maketrans(dict.fromkeys(CURLY_APOSTROPHES, "'") | dict.fromkeys(CURLY_QUOTES, '"'))


def read_bytes(path: Path, limit: int = MAX_SOURCE_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(min(limit + 1, _USUAL_BYTES))  # a read first allocates all that it's asked for
            if len(data) == _USUAL_BYTES:
                data += file.read(limit + 1 - len(data))
    except OSError as problem:
        raise Error(f"can't read {path}: {problem.strerror}") from None
    if len(data) > limit:
        raise Error(f"{path} is larger than the limit, {limit:,} bytes", "pass a large table as an input")
    return data


def read_text(path: Path, limit: int = MAX_SOURCE_BYTES) -> str:
    return decode(read_bytes(path, limit), path)


def decode(data: bytes, origin: Path | str) -> str:
    """From UTF-8, UTF-16 or UTF-32, to text with no byte-order mark and with `\\n` for line ends.

    No code page is guessed. A byte that isn't UTF-8 becomes a lone surrogate, which "surrogateescape" turns back.
    """
    try:
        text = data.decode(json.detect_encoding(data), "surrogateescape")
    except UnicodeDecodeError as problem:
        found = f"{origin} starts as {problem.encoding.upper()} text, and stops being that at byte {problem.start}"
        raise Error(found, "save it as UTF-8") from None
    # DOS tools end a file with Ctrl+Z.
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def plain(text: str) -> str:
    """With ASCII's spaces and quotes in place of typographic ones."""
    return plain_spaces(text).translate(_PLAIN_QUOTES)


def plain_spaces(text: str) -> str:
    return text.translate(_PLAIN_SPACES)
