"""Puts a finished build into the output folder, which may also hold the user's files.

A ledger in OUT/.aotpack has the hash of each file that we wrote, and only a file that still has that hash is ever
replaced or removed. Everything is written beside the ledger first and then renamed into place, under a lock.
"""

import contextlib
import json
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from aotpack.errors import BuildError
from aotpack.system import signals
from aotpack.system.cache import digest
from aotpack.system.file_kinds import is_source, is_spec

STATE_FOLDER = ".aotpack"

_EXECUTABLE_MAGICS = (b"MZ", b"\x7fELF")
# How a binary or an import library starts, and a word in it, if it was built from our runtime.
_PRODUCT_MARKS = {_EXECUTABLE_MAGICS: b"AOTPACK_HIP_LIBRARY", (b"!<arch>",): b"_context_describe"}


@dataclass(frozen=True)
class Contents:
    files: Mapping[str, bytes]  # by path relative to the folder; all that the binaries are made from
    binaries: Mapping[str, bytes] = field(default_factory=dict)
    in_place: Collection[str] = ()  # what was read from the folder itself: never written or removed
    products: Collection[str] = ()  # the binaries that the folder's Makefiles may build
    optional: Collection[str] = ()  # files that give way to the user's own


@dataclass(frozen=True)
class _Ledger:
    hashes: Mapping[str, Collection[str]] = field(default_factory=dict)  # two for a file while it's being replaced
    binaries: Collection[str] = ()
    products: Collection[str] = ()
    build: str = ""  # a digest of the files


@dataclass
class _Plan:
    ledger: _Ledger
    write: dict[str, bytes] = field(default_factory=dict)
    remove: list[str] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)  # built by make, and now out of date or in the way
    abandoned: list[str] = field(default_factory=list)  # ours and no longer needed, but edited
    yielded: list[str] = field(default_factory=list)  # the user's, where we have an optional file


def check_folder(out: Path) -> None:
    blocker = next(path for path in (out, *out.absolute().parents) if path.exists() or path.is_symlink())
    if not blocker.is_dir():
        raise BuildError(f"{blocker} is a file, and the output needs a folder", "name the output folder last")
    if not out.exists() and (is_spec(out) or is_source(out)):
        raise BuildError(f"{out} looks like a source, and the output needs a folder", "name the output folder last")


def publish(out: Path, contents: Contents, report: Callable[[str], None]) -> None:
    state = out / STATE_FOLDER
    try:
        _refuse_before_touching(out, contents)
        state.mkdir(parents=True, exist_ok=True)
        with _locked(state / "lock"):
            before = _read_ledger(state)
            plan = _plan(out, contents, before)
            _apply(out, plan, before)
    except OSError as problem:
        raise BuildError(f"can't write {problem.filename or out}: {problem.strerror}") from None
    for name in plan.set_aside:
        report(f"moved the {name} that was built here earlier to {state / 'replaced'}")
    for name in plan.abandoned:
        report(f"kept {out / name}, which was edited; the package no longer uses it")
    for name in plan.yielded:
        report(f"kept your {out / name}, and didn't write aotpack's")


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Leaves no file behind. A build that was waiting on this one makes another."""
    from filelock import FileLock

    with FileLock(path):
        try:
            yield
        finally:
            with contextlib.suppress(PermissionError):  # as on Windows, where the release removes it
                path.unlink()


def _refuse_before_touching(out: Path, contents: Contents) -> None:
    """So that a folder which isn't ours is refused without even a lock being left in it."""
    if not (out / STATE_FOLDER).exists():
        try:
            _plan(out, contents, _Ledger())
        except (BuildError, FileNotFoundError):
            if not (out / STATE_FOLDER).exists():  # or else those are the files of a build that has just begun
                raise


def _plan(out: Path, contents: Contents, before: _Ledger) -> _Plan:
    build = digest(*(part for name in sorted(contents.files) for part in (name, contents.files[name])))
    binaries_are_current = build == before.build
    wanted = {
        name: data for name, data in {**contents.files, **contents.binaries}.items() if name not in contents.in_place
    }
    hashes = {name: before.hashes[name] for name in contents.in_place if name in before.hashes}
    plan = _Plan(_Ledger(hashes, sorted({*contents.binaries, *before.binaries}), sorted(contents.products), build))
    obstacles = []
    for name in dict.fromkeys([*wanted, *before.hashes, *before.products]):
        if name in contents.in_place:
            continue
        found = _content(out / name)
        ours = found is not None and digest(found) in before.hashes.get(name, ())
        made = not ours and name in before.products and _is_built_from_runtime(found)
        if name not in wanted:
            if ours and name in before.binaries and binaries_are_current:
                hashes[name] = before.hashes[name]
            elif ours:
                plan.remove += [name, *_objects_of(out, name)]
            elif made and not binaries_are_current:
                plan.set_aside.append(name)
            elif not made and found is not None and name in before.hashes:
                plan.abandoned.append(name)
        elif found == wanted[name]:
            if name in before.hashes:  # the user's own copy stays the user's
                hashes[name] = [digest(found)]
        elif ours or made or not (obstacle := _obstacle(out, name, before)):
            plan.write[name], hashes[name] = wanted[name], [digest(wanted[name])]
            plan.set_aside += [name] if made else []
        elif name in contents.optional:
            plan.yielded.append(name)
        else:
            obstacles.append(obstacle)
    if obstacles:
        raise _refusal(out, list(dict.fromkeys(obstacles)))
    return plan


def _objects_of(out: Path, name: str) -> list[str]:
    """What the folder's Makefiles compiled from one of the host project's sources."""
    if not name.startswith(("host/", "runtime/")) or not name.endswith(".cpp"):
        return []
    names = (name.removesuffix(".cpp") + suffix for suffix in (".o", ".d", ".obj"))
    return [each for each in names if (out / each).is_file()]


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() and not path.is_symlink() else None


def _is_built_from_runtime(data: bytes | None) -> bool:
    return data is not None and any(data.startswith(magic) and mark in data for magic, mark in _PRODUCT_MARKS.items())


def _obstacle(out: Path, name: str, before: _Ledger) -> str | None:
    for parent in (out / folder for folder in PurePosixPath(name).parents[:-1]):
        if (parent.exists() or parent.is_symlink()) and not parent.is_dir():
            return f"{parent} is a file where a folder is needed"
    path = out / name
    if not path.exists() and not path.is_symlink():
        return None
    return f"{path} was edited after aotpack wrote it" if name in before.hashes else f"{path} wasn't written by aotpack"


def _refusal(out: Path, obstacles: list[str]) -> BuildError:
    listed = obstacles if len(obstacles) <= 6 else [*obstacles[:5], f"and {len(obstacles) - 5} more"]
    hint = "move or delete what's in the way, or choose another folder"
    if any(obstacle.startswith(str(out / "src")) and "was edited" in obstacle for obstacle in obstacles):
        hint += "; to build an edited source, name it as the input"
    return BuildError(
        "\n  ".join([f"nothing was written to {out}, since that would overwrite your files:", *listed]), hint
    )


@signals.postponed()
def _apply(out: Path, plan: _Plan, before: _Ledger) -> None:
    state = out / STATE_FOLDER
    new, old = state / "new", state / "old"
    moves: list[tuple[Path, Path]] = []

    def move(source: Path, destination: Path) -> None:
        destination.parent.mkdir(parents=True, exist_ok=True)
        moves.append((source, destination))
        source.replace(destination)

    shutil.rmtree(new, ignore_errors=True)
    try:
        for name, data in plan.write.items():
            _write(new / name, data, executable=name in plan.ledger.binaries and data.startswith(_EXECUTABLE_MAGICS))
        if plan.write or plan.remove or plan.set_aside:
            _write_ledger(state, _in_transit(before, plan.ledger))
        # Binaries leave first and arrive last, so that even a killed build never leaves one beside newer kernels.
        for name in plan.set_aside:
            move(out / name, state / "replaced" / name)
        for name in sorted([*plan.remove, *plan.write], key=lambda name: name not in plan.ledger.binaries):
            if (out / name).exists():
                move(out / name, old / name)
        for name in plan.write:
            move(new / name, out / name)
        _write_ledger(state, plan.ledger)
    except BaseException:
        for source, destination in reversed(moves):
            if not source.exists():
                with contextlib.suppress(OSError):
                    destination.replace(source)
        raise
    finally:
        for folder in (new, old):
            shutil.rmtree(folder, ignore_errors=True)
    for name in plan.remove:
        for parent in PurePosixPath(name).parents[:-1]:
            with contextlib.suppress(OSError):
                (out / parent).rmdir()  # only if it's empty


def _in_transit(before: _Ledger, after: _Ledger) -> _Ledger:
    """True of the folder at every step from one to the other."""
    names = {*before.hashes, *after.hashes}
    hashes = {name: sorted({*before.hashes.get(name, ()), *after.hashes.get(name, ())}) for name in names}
    return _Ledger(hashes, after.binaries, sorted({*before.products, *after.products}))


def _write(path: Path, data: bytes, executable: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o777 if executable else 0o666)
    path.write_bytes(data)


def _write_ledger(state: Path, ledger: _Ledger) -> None:
    document = {**vars(ledger), "binaries": [name for name in ledger.binaries if name in ledger.hashes]}
    data = json.dumps(document, indent=1, sort_keys=True).encode("ascii")
    if _content(state / "ledger.json") != data:
        _write(state / "ledger.partial", data)
        (state / "ledger.partial").replace(state / "ledger.json")


def _read_ledger(state: Path) -> _Ledger:
    """With the ledger lost or damaged nothing is known to be ours, which is safe."""
    try:
        document = json.loads((state / "ledger.json").read_bytes())
        return _Ledger(
            hashes={name: list(hashes) for name, hashes in document["hashes"].items() if _stays_inside(name)},
            binaries=list(filter(_stays_inside, document["binaries"])),
            products=list(filter(_stays_inside, document["products"])),
            build=document["build"],
        )
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        return _Ledger()


def _stays_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts
