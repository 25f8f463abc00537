"""Tells Antares' files from others. Every command asks, so this imports little."""

import contextlib
import re
from pathlib import Path

from aotpack.errors import Error
from aotpack.text.reading import decode

VARIABLE = "COMPUTE_V1"
SUFFIX = ".antares"  # of a file that holds the variable's text

_HEAD_BYTES = 1 << 16
_FIRST_LINES = re.compile(r"(?:[^\S\n]*+(?://.*+)?\n)*?//[ \t]*GLOBALS:")


def is_program_file(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def holds_program(path: Path) -> bool:
    """In either way."""
    with contextlib.suppress(OSError):
        if path.is_file() and not is_program_file(path):
            with path.open("rb") as file:
                return is_kernel_file(file.read(_HEAD_BYTES))
    return is_program_file(path)


def is_kernel_file(data: bytes) -> bool:
    """Whether Antares saved this source."""
    with contextlib.suppress(Error):
        return _FIRST_LINES.match(decode(data[:_HEAD_BYTES], "")) is not None
    return False
