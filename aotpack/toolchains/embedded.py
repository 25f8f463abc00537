"""The clang and lld inside the `ziglang` wheel. They're called directly: `zig cc` would first build a C library."""

import functools
import importlib.util
import sys
from pathlib import Path
from typing import Literal

from aotpack.errors import BuildError
from aotpack.system import process
from aotpack.system.cache import digest

Tool = Literal["clang", "ld.lld", "lld-link", "dlltool", "build-obj", "build-lib"]

DESCRIPTION = "embedded clang 22"


def run(tool: Tool, *words: str | Path, folder: Path, failure: str) -> str:
    return process.run([_program(), tool, *words], folder, failure)


def library_folder() -> Path:
    """Holds clang's own headers, and the headers and symbol lists of MinGW and glibc."""
    return _program().parent / "lib"


@functools.cache
def identity() -> str:
    """For cache keys: the same for one release, wherever it's installed."""
    releases = sorted(folder.name for folder in _program().parent.parent.glob("ziglang-*.dist-info"))
    return digest(*releases, str(_program().stat().st_size))


@functools.cache
def _program() -> Path:
    package = importlib.util.find_spec("ziglang")
    if package and package.origin:
        program = Path(package.origin).with_name("zig.exe" if sys.platform == "win32" else "zig")
        if program.is_file():
            return program
    raise BuildError("the embedded compiler, in the ziglang package, is missing", "install aotpack again with pip")
