"""Gathers a package's sources and the local headers that they include, and gives each a place in the output folder."""

import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from aotpack import manifest
from aotpack.errors import Error
from aotpack.signature import Signature
from aotpack.toolchains import includes

_SPEC_SUFFIXES = (".yaml", ".yml", ".json")
_DEFINE = re.compile(r"[A-Za-z_]\w*(?:\([\w, .]*\))?(?:=.*(?<!\\))?", re.ASCII)
_OUR_HEADER = '"runtime/call.h"'


@dataclass(frozen=True)
class Sources:
    """Paths that are strings are relative to the output folder, with forward slashes."""

    paths: tuple[str, ...]
    signatures: tuple[tuple[Signature, ...], ...]  # for each of the paths
    include_dirs: tuple[str, ...]
    files: Mapping[str, bytes]  # the sources and their headers
    origins: Mapping[str, Path]  # where the user knows each of the files
    in_place: frozenset[str]  # what was read from the output folder itself
    generated: str | None = None  # the one that was made from specs, unless a -D could have changed its meaning

    @property
    def functions(self) -> tuple[Signature, ...]:
        return tuple(signature for signatures in self.signatures for signature in signatures)


def is_spec(path: Path) -> bool:
    return path.suffix.lower() in _SPEC_SUFFIXES


def gather(
    inputs: Sequence[Path],
    out: Path,
    include_dirs: Sequence[Path],
    defines: Sequence[str],
    save: Callable[[Sequence[Path]], str] | None = None,
) -> Sources:
    """Specs among the inputs become one source, which takes the place of the first of them."""
    _check_inputs(inputs, include_dirs, defines)
    given = {path: path.parent.resolve() / path.name for path in inputs if not is_spec(path)}
    found = _read(list(given.values()), include_dirs, defines)
    places = _places(found, out.resolve())
    files = {places[file.path]: file.content for file in found}
    origins = {places[file.path]: file.path for file in found} | {places[full]: path for path, full in given.items()}
    in_place = _inside(found, out.resolve())

    path_of = {path: places[full] for path, full in given.items()}
    generated = None
    if specs := [path for path in inputs if is_spec(path)]:
        from aotpack.saving import generate

        generated = next(name for name in _numbered("src/kernel{}.cpp") if name not in {*files, *in_place})
        files[generated], origins[generated] = (save or generate)(specs).encode("utf-8"), out / generated
        path_of |= dict.fromkeys(specs, generated)

    paths = tuple(dict.fromkeys(path_of[path] for path in inputs))
    signatures = tuple(_signatures(files[path], origins[path]) for path in paths)
    _check_function_names(signatures, [origins[path] for path in paths])
    used_dirs = (places[full] for folder in include_dirs if (full := folder.resolve()) in places)
    return Sources(
        paths, signatures, tuple(dict.fromkeys(used_dirs)), files, origins, in_place, None if defines else generated
    )


def _check_inputs(inputs: Sequence[Path], include_dirs: Sequence[Path], defines: Sequence[str]) -> None:
    if not inputs:
        raise Error("there is nothing to build", "name a spec or a saved source")
    for path in inputs:
        if not path.exists():
            raise Error(f"{path} doesn't exist")
        if not path.is_file():
            raise Error(f"{path} is not a file", "name the specs or sources first, and the output folder last")
    for folder in include_dirs:
        if not folder.is_dir():
            raise Error(f"-I {folder}: there is no such folder")
    for define in defines:
        if not _DEFINE.fullmatch(define) or not define.isprintable():
            raise Error(f"-D {define!r} is not NAME or NAME=VALUE, on one line")


def _read(sources: Sequence[Path], include_dirs: Sequence[Path], defines: Sequence[str]) -> list[includes.LocalFile]:
    try:
        found = includes.scan(sources, include_dirs, defines, leave_out=(_OUR_HEADER,)).files
    except OSError as problem:
        raise Error(f"can't read {problem.filename}: {problem.strerror}") from None
    return [file for file in found if file.root is not None]  # a header named by an absolute path stays there


def _places(files: Sequence[includes.LocalFile], out: Path) -> dict[Path, str]:
    """For each file and each folder that was searched. Files that reach one another keep their relative positions."""
    members: dict[Path, list[Path]] = {}
    for file in files:
        assert file.root is not None
        members.setdefault(file.root, []).append(file.path)
    tops = {root: Path(os.path.commonpath([root, *(p.parent for p in paths)])) for root, paths in members.items()}
    outside = [top for top in tops.values() if not top.is_relative_to(out)]
    trees = [top for top in dict.fromkeys(outside) if not any(other in top.parents for other in outside)]
    taken = {path.partition("/")[0] for path in _inside(files, out)}
    copies = dict(zip(trees, (name for name in _numbered("src{}") if name not in taken), strict=False))

    places: dict[Path, str] = {}
    for root, paths in members.items():
        tree = out if tops[root].is_relative_to(out) else next(tree for tree in trees if root.is_relative_to(tree))
        places |= {path: Path(copies.get(tree, ""), path.relative_to(tree)).as_posix() for path in (root, *paths)}
    for path, place in places.items():
        if not place.isprintable() or '"' in place or "\\" in place:
            raise Error(f"{str(path)!r} has a character that can't be written in an #include", "rename it")
    return places


def _inside(files: Iterable[includes.LocalFile], out: Path) -> frozenset[str]:
    return frozenset(file.path.relative_to(out).as_posix() for file in files if file.path.is_relative_to(out))


def _numbered(pattern: str) -> Iterator[str]:
    return (pattern.format(number if number > 1 else "") for number in itertools.count(1))


def _signatures(source: bytes, origin: Path) -> tuple[Signature, ...]:
    signatures = manifest.read_comment_block(source.decode("utf-8-sig", "replace"), str(origin))
    if not signatures:
        raise Error(
            f"{origin} has no `/* aotpack manifest` block with a function in it",
            f"name a source that `aotpack save` wrote, or a spec ({', '.join(_SPEC_SUFFIXES)})",
        )
    return signatures


def _check_function_names(signatures: Sequence[Sequence[Signature]], origins: Sequence[Path]) -> None:
    defined_in: dict[str, Path] = {}
    for functions, origin in zip(signatures, origins, strict=True):
        for function in functions:
            if function.name in defined_in:
                raise Error(
                    f"the function '{function.name}' stands twice, in {defined_in[function.name]} and in {origin}",
                    "rename one, or build two packages",
                )
            defined_in[function.name] = origin
