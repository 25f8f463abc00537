"""Fits generated lines to the page."""

import textwrap
from collections.abc import Iterable

WIDTH = 120
INDENT = "  "

# Where a line may break, from best to worst, at any one depth of brackets.
_BREAKS = (" = ", "; ", ", ", " ? ", " : ", " || ", " && ", " + ", " - ", " * ")
_SHORTEST_PIECE = 30


def indented(lines: Iterable[str]) -> list[str]:
    return [line if line.startswith("#") or not line else INDENT + line for line in lines]


def comment(paragraphs: Iterable[str]) -> list[str]:
    """Users' text is made harmless: a backslash at the end of a line would take the next one into the comment."""
    plain = (text.encode("ascii", "replace").decode().replace("\\", "").replace("??", "?") for text in paragraphs)
    return [
        line
        for text in plain
        for line in textwrap.wrap(text, WIDTH - 10, initial_indent="// ", subsequent_indent="//     ")
    ]


def wrapped(line: str) -> list[str]:
    if line.lstrip().startswith(("//", "#")):
        return [line]
    is_parameter_list = line.endswith(") {") and line.count("(") == 0
    margin = " " * (len(line) - len(line.lstrip()) + (0 if is_parameter_list else 4))
    pieces = []
    while len(line) > WIDTH and (cut := _best_break(line, len(margin) + _SHORTEST_PIECE)):
        pieces.append(line[:cut].rstrip())
        line = margin + line[cut:]
    return [*pieces, line]


def _best_break(line: str, earliest: int) -> int | None:
    options: list[tuple[int, int, int, int]] = []
    depth, quoted = 0, False
    for position, character in enumerate(line):
        if position > WIDTH and options:  # later breaks only overflow further
            break
        quoted ^= character == '"'
        if quoted:
            continue
        depth += (character in "([") - (character in ")]")
        for rank, mark in enumerate(_BREAKS):
            end = position + len(mark)
            if position >= earliest and line.startswith(mark, position):
                options.append((max(end - 1 - WIDTH, 0), depth, rank, -end))
    return -min(options)[-1] if options else None
