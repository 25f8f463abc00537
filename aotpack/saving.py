"""From specs to kernel.cpp."""

import hashlib
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from aotpack.codegen.source import emit
from aotpack.errors import BuildError, Error
from aotpack.language.check import check
from aotpack.language.spec import read_spec
from aotpack.scheduling.lower import lower
from aotpack.version import __version__

_HEADING = """\
// Saved by aotpack {version}. `aotpack compile` builds this text as it stands, so edits count; so does `hipcc --genco`.
// `aotpack save` replaces it only while the rest has the digest {digest}.
"""
_SAVED = re.compile(rb"// Saved by aotpack \S+ .*\n// .* digest (?P<digest>[0-9a-f]+)\.\n")
# The passes recurse over expressions, whose depth the parser and the inliner limit.
_RECURSION_LIMIT = 20_000


def generate(specs: Sequence[Path]) -> str:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    functions = [check(read_spec(path)) for path in specs]
    _require_distinct([programs[0].name for programs in functions], specs)
    body = "\n" + emit([[lower(program) for program in programs] for programs in functions])
    return _HEADING.format(version=__version__, digest=_digest(body.encode())) + body


def save(specs: Sequence[Path], destination: Path, *, force: bool = False) -> None:
    """Replaces an earlier save that was left unedited, and any other file only when forced."""
    text = generate(specs).encode()
    if destination.is_dir():
        raise BuildError(f"{destination} is a folder", f"name a file, such as {destination / 'kernel.cpp'}")
    if destination.exists() and any(map(destination.samefile, specs)):
        raise BuildError(f"{destination} is the spec itself", "save to another file")
    if destination.is_file():
        existing = destination.read_bytes()
        if existing == text:
            return
        if not force:
            _require_unedited(existing, destination)
    elif destination.exists():
        destination.write_bytes(text)  # a device or a pipe
        return
    _write_atomically(destination.resolve(), text)


def _require_distinct(names: Sequence[str], specs: Sequence[Path]) -> None:
    for position, name in enumerate(names):
        if name in names[:position]:
            both = f"{specs[names.index(name)]} and {specs[position]}"
            raise Error(f"{both} both define the function '{name}'", "give one of them another `name:`")


def _require_unedited(existing: bytes, path: Path) -> None:
    # A checkout may have changed the line ends; that is no edit.
    existing = existing.replace(b"\r\n", b"\n")
    saved = _SAVED.match(existing)
    if saved is None or saved["digest"].decode() != _digest(existing[saved.end() :]):
        reason = "was edited after it was saved" if saved else "was not written by `aotpack save`"
        raise BuildError(f"{path} {reason}, so it is left as it is", "save to another file with -o, or use --force")


def _digest(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()[:16]


def _write_atomically(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as problem:
        raise BuildError(f"can't write {path}: {problem.strerror}") from None
    finally:
        if partial.exists():
            partial.unlink()
