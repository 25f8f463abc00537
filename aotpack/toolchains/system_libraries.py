"""What the linker needs in place of the target's system libraries: their names and symbols, with no code."""

import marshal
from collections.abc import Iterable
from pathlib import Path

from aotpack.system.cache import cached, cached_folder, digest
from aotpack.system.resources import data_folder
from aotpack.toolchains import embedded

OLDEST_GLIBC = (2, 17)
GLIBC_LIBRARIES = {"c": "libc.so.6", "m": "libm.so.6", "dl": "libdl.so.2", "pthread": "libpthread.so.0"}
PROGRAM_LIBRARIES = {"ld": "ld-linux-x86-64.so.2", "rt": "librt.so.1"}  # for thread_local in a library, and timers
WINDOWS_LIBRARIES = ("KERNEL32.dll", "msvcrt.dll")
# As in Windows' own C library and on a GPU. MinGW's default is x87's 80 bits.
WINDOWS_LONG_DOUBLE = "-mlong-double-64"

_FAILURE = "the embedded compiler can't describe the system's libraries"


def windows_libraries() -> list[Path]:
    msvcrt = (data_folder("runtime") / "os/startup" / "msvcrt.def").read_text(encoding="utf-8")
    return [mingw_import_library("kernel32.def.in"), import_library(msvcrt)]


def mingw_import_library(name: str) -> Path:
    """A .lib file from one of MinGW's lists of a system DLL's exports."""

    def make(scratch: Path) -> bytes:
        mingw = embedded.library_folder() / "libc" / "mingw"
        words = ("--target=x86_64-w64-windows-gnu", WINDOWS_LONG_DOUBLE, "-E", "-P", "-w", "-x", "c")
        files = ("-I", mingw / "def-include", mingw / "lib-common" / name)
        definitions = embedded.run("clang", *words, *files, folder=scratch, failure=_FAILURE)
        return import_library(definitions + "\n").read_bytes()

    return cached(digest("MinGW import library", embedded.identity(), name, WINDOWS_LONG_DOUBLE), make)


def import_library(definitions: str) -> Path:
    """A .lib file from the text of a .def file."""

    def make(scratch: Path) -> bytes:
        (scratch / "exports.def").write_text(definitions, encoding="utf-8")
        words = ("-m", "i386:x86-64", "-d", "exports.def", "-l", "imports.lib")
        embedded.run("dlltool", *words, folder=scratch, failure=_FAILURE)
        return (scratch / "imports.lib").read_bytes()

    return cached(digest("import library", embedded.identity(), definitions), make)


def linux_libraries(names: Iterable[str] = GLIBC_LIBRARIES) -> list[Path]:
    """Stubs of the oldest glibc that we support, so that what links against them runs on any later one."""

    def make(scratch: Path) -> bytes:
        # Zig writes the stubs into its cache whenever it links anything against glibc.
        (scratch / "empty.zig").touch()
        embedded.run("build-lib", "empty.zig", *words, folder=scratch, failure=_FAILURE)
        return marshal.dumps(
            {path.name.partition(".")[0]: path.read_bytes() for path in scratch.glob("cache/o/*/*.so.*")}
        )

    words = ["-target", "x86_64-linux-gnu.{}.{}".format(*OLDEST_GLIBC), "-lc", "-dynamic", "-OReleaseSmall"]
    words += ["-fno-compiler-rt", "--cache-dir", "cache", "--global-cache-dir", "cache"]
    stubs = marshal.loads(cached(digest("glibc stubs", embedded.identity(), *words), make).read_bytes())
    folder = cached_folder(dict(sorted(stubs.items())))
    return [folder / f"lib{name}" for name in names]
