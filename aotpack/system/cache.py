"""The build cache. An entry is a folder named for everything that went in, holding a file named for its own hash.

So there are no locks: a file appears by rename, whole or not at all, two builds that race write the same thing,
and damage shows as a name that doesn't match.
"""

import contextlib
import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from aotpack.errors import BuildError
from aotpack.system import signals
from aotpack.version import __version__

_DAY = 24 * 60 * 60
_KEEP_UNUSED = 30 * _DAY
_ENTRY_NAME = re.compile(r"[0-9a-f]{40}")


def cache_root() -> Path:
    if chosen := os.environ.get("AOTPACK_CACHE"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("aotpack", appauthor=False)


def digest(*parts: str | bytes) -> str:
    total = hashlib.sha256()
    for part in parts:
        data = part.encode("utf-8", "surrogatepass") if isinstance(part, str) else part
        total.update(len(data).to_bytes(8, "little"))
        total.update(data)
    return total.hexdigest()[:40]


def cached(key: str, make: Callable[[Path], bytes]) -> Path:
    """The file that holds the result for `key`. On a miss, `make` is called with an empty folder to work in."""
    entry = cache_root() / "entries" / digest(__version__, key)
    if found := _intact_file(entry):
        return found
    with scratch_folder() as scratch:
        data = make(scratch)
    return _store(entry / digest(data), data)


def cached_folder(files: Mapping[str, bytes], *more_key: str) -> Path:
    """An entry whose files keep their own names, and may be run."""
    entry = cache_root() / "entries" / digest("folder", *files, *files.values(), *more_key)
    for name, data in files.items():
        if not _holds(entry / name, data):
            _store(entry / name, data, mode=0o777)
    with contextlib.suppress(OSError):
        os.utime(entry)
    return entry


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = None
    try:
        with signals.postponed():
            folder = tempfile.TemporaryDirectory(prefix="aotpack-", ignore_cleanup_errors=True)
        yield Path(folder.name).resolve()
    finally:
        with signals.postponed():
            if folder:
                folder.cleanup()


def prune() -> None:
    """Removes entries that have gone unused for a month. It looks once a day, and only at names that are ours."""
    stamp = cache_root() / "entries" / "pruned"
    with contextlib.suppress(OSError):
        if stamp.exists() and _age(stamp) < _DAY:
            return
        stamp.touch()
        for entry in stamp.parent.iterdir():
            if _ENTRY_NAME.fullmatch(entry.name) and _age(entry) > _KEEP_UNUSED:
                shutil.rmtree(entry, ignore_errors=True)


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime


def _intact_file(entry: Path) -> Path | None:
    with contextlib.suppress(OSError):
        for path in sorted(entry.iterdir()):
            if _ENTRY_NAME.fullmatch(path.name) and digest(path.read_bytes()) == path.name:
                with contextlib.suppress(OSError):  # a read-only cache still serves
                    os.utime(entry)
                return path
    return None


def _holds(path: Path, data: bytes) -> bool:
    with contextlib.suppress(OSError):
        return path.read_bytes() == data
    return False


@signals.postponed()
def _store(path: Path, data: bytes, mode: int = 0o666) -> Path:
    partial = path.with_name(f"{os.urandom(8).hex()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(mode)
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as problem:
        with contextlib.suppress(OSError):
            partial.unlink()
        if _holds(path, data):  # Windows won't replace a file that another process has open
            return path
        raise BuildError(
            f"can't write to the build cache in {cache_root()}: {problem.strerror}",
            "set AOTPACK_CACHE to a folder that can be written",
        ) from None
    return path
