"""Text in columns."""

from collections.abc import Sequence


def table(rows: Sequence[Sequence[object]], indent: str = "") -> list[str]:
    """The first row is the heading. Columns of numbers are set to the right, and None shows as a dash."""
    columns = []
    for heading, *cells in zip(*rows, strict=True):
        texts = [str(heading), *("-" if cell is None else str(cell) for cell in cells)]
        align = str.rjust if not any(isinstance(cell, str) for cell in cells) else str.ljust
        width = max(map(len, texts))
        columns.append([align(text, width) for text in texts])
    return [indent + "  ".join(row).rstrip() for row in zip(*columns, strict=True)]
