"""The folders that DLLs are taken from. PATH isn't among them: what lies there is an accident of one PC."""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from aotpack.errors import BuildError
from aotpack.system import process

_WHEELS = ("_rocm_sdk_core*", "_rocm_sdk_libraries*", "_rocm_sdk_devel*")
_MINGW_TRIPLES = {"x64": "x86_64-w64-mingw32", "x86": "i686-w64-mingw32", "arm64": "aarch64-w64-mingw32"}
_MINGW_LANDMARKS = ("libstdc++-6.dll", "libwinpthread-1.dll")


def within(folder: Path) -> list[Path]:
    """A folder that the user names may also be the root of an SDK, or a site-packages."""
    return [folder, *filter(Path.is_dir, [folder / "bin", *_wheels(folder)])]


def installed(machine: str) -> list[Path]:
    """Where this PC's toolchains keep their DLLs."""
    wheels = [folder for entry in sys.path if entry for folder in _wheels(Path(entry))]
    return list(filter(Path.is_dir, [*_hip_sdks(), *wheels, *_mingw(machine), *_visual_cpp(machine)]))


def find(folder: Path, name: str) -> Path | None:
    """Whatever its case, as on Windows."""
    if (folder / name).is_file() and Path(name).name == name:
        return folder / name
    with contextlib.suppress(OSError):
        return min(
            (path for path in folder.iterdir() if path.name.lower() == name.lower() and path.is_file()), default=None
        )
    return None


def _wheels(site_packages: Path) -> list[Path]:
    return [wheel / "bin" for pattern in _WHEELS for wheel in sorted(site_packages.glob(pattern))]


def _variable(name: str) -> Iterator[Path]:
    if value := os.environ.get(name, "").strip('"'):
        yield Path(value)


def _hip_sdks() -> list[Path]:
    def release(root: Path) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", root.name)]

    releases = [root for programs in _variable("PROGRAMFILES") for root in programs.glob("AMD/ROCm/*")]
    roots = [*_variable("HIP_PATH"), *_variable("ROCM_PATH"), *sorted(releases, key=release, reverse=True)]
    return [root / "bin" for root in roots]


def _mingw(machine: str) -> Iterator[Path]:
    """Debian keeps the DLLs with the compiler's libraries, MSYS2 beside it, and llvm-mingw under the triple."""
    triple = _MINGW_TRIPLES.get(machine, machine)
    names = [f"{triple}-g++", "g++"] if sys.platform == "win32" else [f"{triple}-g++"]
    if not (found := next(filter(None, map(shutil.which, names)), None)):
        return
    compiler = Path(found).absolute()
    for name in _MINGW_LANDMARKS:
        with contextlib.suppress(BuildError):
            path = Path(process.run([compiler, f"-print-file-name={name}"], compiler.parent, "MinGW doesn't run"))
            if path.is_absolute():  # or else it wasn't found
                yield path.resolve().parent
    yield compiler.parent.parent / triple / "bin"
    if sys.platform == "win32":
        yield compiler.parent


def _visual_cpp(machine: str) -> list[Path]:
    """A Developer Command Prompt sets the variable."""
    return [folder for root in _variable("VCToolsRedistDir") for folder in sorted(root.glob(f"{machine}/Microsoft.*"))]
