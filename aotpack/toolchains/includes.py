"""Finds the local files that a source reads, for the cache's keys and for copying them into a package.

Conditionals are ignored, so one scan serves every target, and it needs no compiler. It may find too much, never too
little. The compiler's own headers aren't found: the compiler's identity stands for them.
"""

import functools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from aotpack.system.cache import digest
from aotpack.text.cpp import cpp_source
from aotpack.text.reading import read_bytes

_GAP = rb"(?:[ \t]|/\*.*?\*/)*"
_DIRECTIVE = rb"#" + _GAP + rb"(?:include_next|include|import|embed)\b" + _GAP
_NAMED = re.compile(rb"(?:" + _DIRECTIVE + rb"|__has_include\s*\(\s*|\.incbin\s+\\?)(\"[^\"\n]+\"|<[^>\n]+>)")
_EMBEDDED = re.compile(rb"(?:#" + _GAP + rb"embed" + _GAP + rb"|\.incbin\s+\\?)(\"[^\"\n]+\"|<[^>\n]+>)")
_COMPUTED = re.compile(rb"^[ \t]*" + _DIRECTIVE + rb"[A-Za-z_]", re.M)
_MACRO_PATH = re.compile(rb"#[ \t]*define[ \t]+\w+[ \t]+(\"[^\"\n]+\"|<[^>\n]+>)")
_REMEMBERED = 64  # files, by their contents: the runtime's units all read the same few headers


class _Directives(NamedTuple):
    named: tuple[str, ...]
    embedded: tuple[str, ...]
    macro_paths: tuple[str, ...]
    has_computed: bool


@dataclass(frozen=True)
class LocalFile:
    path: Path
    content: bytes  # text as a compiler needs it, and embedded data as it is
    root: Path | None  # the source's folder or the include folder that led to it; None for an absolute name
    spelling: str  # as the directive has it; empty for a source


@dataclass(frozen=True)
class Scan:
    files: tuple[LocalFile, ...]
    complete: bool  # False where a macro gives a header's name, so that files may have been missed


def scan(
    sources: Sequence[Path],
    include_dirs: Sequence[Path] = (),
    defines: Sequence[str] = (),
    leave_out: Sequence[str] = (),
) -> Scan:
    """`leave_out` holds spellings, quotes included, that aren't to be followed."""
    folders = [folder.resolve() for folder in include_dirs]
    paths = [source.parent.resolve() / source.name for source in sources]
    files = [LocalFile(path, _source(path), path.parent, "") for path in paths]
    seen = set(paths)
    macro_paths = list(_directives(define_lines(defines).encode()).macro_paths)
    complete = True
    for file in files:  # grows as it goes
        found = _directives(file.content)
        macro_paths += found.macro_paths
        complete &= not found.has_computed
        for spelling in [*found.named, *macro_paths * found.has_computed]:
            for path, root in _matches(spelling, file, folders) if spelling not in leave_out else ():
                if path not in seen:
                    seen.add(path)
                    content = path.read_bytes() if spelling in found.embedded else _source(path)
                    files.append(LocalFile(path, content, root, spelling))
    return Scan(tuple(files), complete)


def fingerprint(sources: Sequence[Path], include_dirs: Sequence[Path] = (), defines: Sequence[str] = ()) -> str:
    """Changes whenever what the compiler would read changes, but not when the project is moved."""
    found = scan(sources, include_dirs, defines)
    if not found.complete:
        return os.urandom(20).hex()
    # A generated unit names its sources by absolute paths, which say nothing about what's in them.
    absolute = [file.spelling.encode() for file in found.files if Path(file.spelling[1:-1]).is_absolute()]

    def without_places(text: bytes) -> bytes:
        for index, spelling in enumerate(absolute):
            text = text.replace(spelling, b"\0%d" % index)
        return text

    parts = (part for file in found.files for part in (file.spelling.encode(), file.content))
    return digest(*defines, *(file.path.name for file in found.files), *map(without_places, parts))


def split_define(define: str) -> tuple[str, str]:
    name, equals, value = define.partition("=")
    return name, value if equals else "1"


def define_lines(defines: Sequence[str]) -> str:
    """-D options as source text."""
    return "".join(f"#define {name} {value}\n" for name, value in map(split_define, defines))


def _source(path: Path) -> bytes:
    return _as_compiled(read_bytes(path), path)


_as_compiled = functools.lru_cache(_REMEMBERED)(cpp_source)


@functools.lru_cache(_REMEMBERED)
def _directives(content: bytes) -> _Directives:
    text = content.replace(b"\\\n", b"")

    def spellings(pattern: re.Pattern[bytes]) -> tuple[str, ...]:
        return tuple(spelling.decode("utf-8", "replace") for spelling in pattern.findall(text))

    return _Directives(spellings(_NAMED), spellings(_EMBEDDED), spellings(_MACRO_PATH), bool(_COMPUTED.search(text)))


def _matches(spelling: str, includer: LocalFile, folders: Sequence[Path]) -> Iterator[tuple[Path, Path | None]]:
    name = spelling[1:-1].rstrip("\\")
    places: list[tuple[Path, Path | None]] = [(folder, folder) for folder in folders]
    if spelling.startswith('"'):
        places.insert(0, (includer.path.parent, includer.root))
    for folder, root in places:
        # Path is slow for a loop so hot, and its is_file raises on a name that's too long.
        path = os.path.normpath(os.path.join(folder, name))  # noqa: PTH118
        if os.path.isfile(path):  # noqa: PTH113
            yield Path(path), None if Path(name).is_absolute() else root
            if b"include_next" not in includer.content:
                return
