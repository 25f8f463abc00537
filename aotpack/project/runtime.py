"""Chooses the pieces of runtime/ that a project needs, and joins them into a few files."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from os.path import normpath
from pathlib import Path
from typing import NamedTuple

from aotpack.system.resources import data_folder
from aotpack.targets.systems import OS
from aotpack.version import __version__

CORE = ("base", "os", "driver", "calls")

_ROOT = data_folder("runtime")
_DRIVERS = {"amd": "driver/hip.cpp", "nvidia": "driver/cuda.cpp"}
_FOREIGN: dict[OS, tuple[str, ...]] = {"windows": ("linux.cpp",), "linux": ("windows.cpp", "win32.h")}  # name endings
_LOCAL_INCLUDE = re.compile(r'^#include "(.+)"\n', re.MULTILINE)


class Part(NamedTuple):
    """One of a project's files. The headers that its pieces include go into it too, unless `header` has them."""

    purpose: str
    header: str | None
    pieces: Sequence[Path]


def runtime_parts(
    os: OS, vendors: Collection[str], antares_fill: bool = False, launchers: bool = False, hosts: Collection[str] = ()
) -> dict[str, Part]:
    """By path in the project's folder, each after its header."""
    unused = [path for vendor, path in _DRIVERS.items() if vendor not in vendors]
    unused += [] if antares_fill else ["exe/antares.cpp"]

    def pieces(*patterns: str) -> list[Path]:
        return _matching(patterns, os, unused)

    core = [*(f"{folder}/*" for folder in CORE), *(("launchers/launch", "launchers/grid_call") if launchers else ())]
    interface = pieces("package.h", *(["launchers/grid_call.h"] if launchers else []))
    parts = {
        "call.h": Part("What the sources' host sections and the files in host/ see of the runtime", None, interface),
        "runtime.h": Part("The runtime's own declarations", "call.h", pieces(*(f"{each}.h" for each in core))),
        "runtime.cpp": Part(
            "Loads the driver, chooses a GPU, and checks and makes calls",
            "runtime.h",
            pieces(*(f"{each}.cpp" for each in core)),
        ),
        "main.cpp": Part("The runner: its options, .npy files, checks and timing", "runtime.h", pieces("exe/*.cpp")),
    }
    if launchers:
        parts["launchers.cpp"] = Part("The C API for hand-written kernels", "runtime.h", pieces("launchers/api.cpp"))
    if hosts:
        parts["plugin.h"] = Part("What every plugin declares", "runtime.h", pieces("plugins/*.h", "exe/numbers.h"))
        parts["plugin.cpp"] = Part("Runs functions as filters", "plugin.h", pieces("plugins/*.cpp", "exe/numbers.cpp"))
    for host in hosts:
        parts[f"{host}.h"] = Part(f"What {host}'s entry points call", "plugin.h", pieces(f"plugins/{host}/plugin.h"))
        parts[f"{host}.cpp"] = Part(f"Serves the filters to {host}", f"{host}.h", pieces(f"plugins/{host}/*.cpp"))
    return {f"runtime/{name}": part for name, part in parts.items()}


def runtime_sources(folders: Iterable[str], os: OS, without: Collection[str] = ()) -> list[Path]:
    """For a binary that has no project."""
    return _matching((f"{folder}/*.cpp" for folder in folders), os, without)


def join(parts: Mapping[str, Part], os: OS) -> dict[str, bytes]:
    files, held = {}, dict[str, set[Path]]()
    for path, part in parts.items():
        held[path] = set(held.get(f"runtime/{part.header}", ()))
        head = [f"// {part.purpose}.", f"// Joined by aotpack {__version__} from the files that are named below."]
        head += ["#pragma once"] if path.endswith(".h") else []
        head += [f'#include "{part.header}"'] if part.header else []
        sections = [section for piece in part.pieces for section in _sections(piece, os, held[path])]
        files[path] = ("\n\n".join(["\n".join(head), *sections]) + "\n").encode()
    return files


def _matching(patterns: Iterable[str], os: OS, without: Collection[str]) -> list[Path]:
    unwanted = {_ROOT / path for path in without}
    paths = (path for pattern in patterns for path in sorted(_ROOT.glob(pattern)))
    return [path for path in paths if path not in unwanted and not path.name.endswith(_FOREIGN[os])]


def _sections(piece: Path, os: OS, held: set[Path]) -> Iterator[str]:
    """The piece under its name, after those of its headers that aren't held yet."""
    if piece in held or piece.name.endswith(_FOREIGN[os]):
        return
    held.add(piece)
    text = piece.read_text(encoding="utf-8")
    for header in _LOCAL_INCLUDE.findall(text):
        yield from _sections(Path(normpath(piece.parent / header)), os, held)
    text = re.sub(r"\n{3,}", "\n\n", _LOCAL_INCLUDE.sub("", text).replace("#pragma once\n", ""))
    yield f"// ---- {piece.relative_to(_ROOT).as_posix()} ".ljust(120, "-") + f"\n{text.strip()}"
