"""Tells Antares' files from others. Every command asks, so this imports little."""

import contextlib
import re
from pathlib import Path

from aotpack.errors import Error
from aotpack.text.reading import decode, read_bytes

VARIABLE = "COMPUTE_V1"
SUFFIX = ".antares"  # of a file that holds the variable's text

_FIRST_LINES = re.compile(r"(?:[^\S\n]*+(?://.*+)?\n)*?//[ \t]*GLOBALS:")


def is_program_file(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def holds_program(path: Path) -> bool:
    """In either way."""
    with contextlib.suppress(Error):
        if path.is_file() and not is_program_file(path):
            return is_kernel_file(read_bytes(path))
    return is_program_file(path)


def is_kernel_file(data: bytes) -> bool:
    """Whether Antares saved this source."""
    with contextlib.suppress(Error):
        return _FIRST_LINES.match(decode(data, "", "replace")) is not None
    return False
