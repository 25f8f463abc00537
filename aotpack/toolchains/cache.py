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
from collections.abc import Callable, Iterator
from pathlib import Path

from aotpack.errors import BuildError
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
        return _store(entry, make(scratch))


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="aotpack-", ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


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


def _store(entry: Path, data: bytes) -> Path:
    path = entry / digest(data)
    partial = entry / f"{os.urandom(8).hex()}.partial"
    try:
        entry.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as problem:
        with contextlib.suppress(OSError):
            partial.unlink()
        if found := _intact_file(entry):  # Windows won't replace a file that another build has open
            return found
        raise BuildError(
            f"can't write to the build cache in {cache_root()}: {problem.strerror}",
            "set AOTPACK_CACHE to a folder that can be written",
        ) from None
    return path
