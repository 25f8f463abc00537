"""`aotpack save`: writes kernel.cpp, and never over an edit."""

from collections.abc import Sequence
from pathlib import Path

from aotpack.compiler.translating import Saved, translate
from aotpack.errors import BuildError
from aotpack.interface import manifest
from aotpack.system.files import write_atomically


def save(
    specs: Sequence[Path],
    destination: Path,
    *,
    force: bool = False,
    tuning: Sequence[Path] = (),
    amdgfx: str | None = None,
) -> Saved:
    """Replaces an earlier save that was left unedited, and any other file only when forced."""
    saved = translate(specs, tuning, amdgfx=amdgfx)
    _store(saved.text.encode(), destination, specs, force)
    return saved


def _store(text: bytes, destination: Path, specs: Sequence[Path], force: bool) -> None:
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
    write_atomically(destination, text)


def _require_unedited(existing: bytes, path: Path) -> None:
    if not manifest.is_unedited(existing):
        reason = (
            "was edited after it was saved" if manifest.has_heading(existing) else "was not written by `aotpack save`"
        )
        raise BuildError(f"{path} {reason}, so it is left as it is", "save to another file with -o, or use --force")
