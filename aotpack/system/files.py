"""Writes a file whole or not at all."""

import os
import shutil
from pathlib import Path

from aotpack.errors import BuildError


def write_atomically(path: Path, data: bytes, executable: bool = False) -> None:
    """Whole or not at all. A link still leads to the file, and the file keeps its permissions."""
    file = path.resolve()
    partial = file.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # a device or a pipe
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(0o777 if executable else 0o666)
        partial.write_bytes(data)
        if file.exists() and not executable:
            shutil.copymode(file, partial)
        partial.replace(file)
    except OSError as problem:
        raise BuildError(f"can't write {path}: {problem.strerror}") from None
    finally:
        if partial.exists():
            partial.unlink()
