"""What the linker needs in place of the target's system libraries: their names and symbols, with no code."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from aotpack.system.cache import cached, digest
from aotpack.system.process import in_parallel
from aotpack.system.resources import data_folder
from aotpack.toolchains import embedded

OLDEST_GLIBC = (2, 17)
GLIBC_LIBRARIES = {"c": "libc.so.6", "m": "libm.so.6", "dl": "libdl.so.2", "pthread": "libpthread.so.0"}
PROGRAM_LIBRARIES = {"ld": "ld-linux-x86-64.so.2", "rt": "librt.so.1"}  # for thread_local in a library, and timers
WINDOWS_LIBRARIES = ("KERNEL32.dll", "msvcrt.dll")
# As in Windows' own C library and on a GPU. MinGW's default is x87's 80 bits.
WINDOWS_LONG_DOUBLE = "-mlong-double-64"

_FAILURE = "the embedded compiler can't describe the system's libraries"
_LAST = 0x80  # marks the end of a list in abilists


@dataclass(frozen=True)
class _Symbol:
    name: str
    library: str
    version: tuple[int, ...]
    size: int | None  # None for a function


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

    def stub(library: str) -> Path:
        key = digest("glibc stub", embedded.identity(), library, str(OLDEST_GLIBC))
        return cached(key, lambda scratch: _glibc_stub(library, scratch))

    return in_parallel(stub, names)


def _glibc_stub(library: str, scratch: Path) -> bytes:
    in_order = sorted(_glibc_symbols(), key=lambda symbol: symbol.version)
    newest = {s.name: s for s in in_order if s.library == library and s.version[:2] <= OLDEST_GLIBC}
    assembly = []
    names_by_version = defaultdict(list)
    for name, symbol in newest.items():
        names_by_version[".".join(map(str, symbol.version)).removesuffix(".0")].append(name)
        if symbol.size is None:
            assembly.append(f".text; .globl {name}; .type {name}, @function; {name}: ret\n")
        else:
            assembly.append(f".data; .globl {name}; .type {name}, @object; .size {name}, {symbol.size}\n")
            assembly.append(f".balign 16; {name}: .zero {symbol.size}\n")
    versions = (f"GLIBC_{version} {{ {'; '.join(names)}; }};\n" for version, names in names_by_version.items())
    (scratch / "stub.s").write_text("".join(assembly), encoding="ascii")
    (scratch / "stub.map").write_text("".join(versions), encoding="ascii")
    embedded.run("clang", "--target=x86_64-linux-gnu", "-c", "stub.s", "-o", "stub.o", folder=scratch, failure=_FAILURE)
    soname = (GLIBC_LIBRARIES | PROGRAM_LIBRARIES)[library]
    words = ("-shared", "-soname", soname, "--version-script=stub.map", "stub.o", "-o", "stub.so")
    embedded.run("ld.lld", *words, folder=scratch, failure=_FAILURE)
    return (scratch / "stub.so").read_bytes()


def _glibc_symbols() -> Iterator[_Symbol]:
    """Reads zig's `abilists`: tables of libraries, versions and targets, then the functions, then the variables."""
    stream = io.BytesIO((embedded.library_folder() / "libc" / "glibc" / "abilists").read_bytes())

    def byte() -> int:
        return stream.read(1)[0]

    def string() -> str:
        return bytes(iter(byte, 0)).decode("ascii")

    def last_marked() -> Iterator[int]:
        while not (value := byte()) & _LAST:
            yield value
        yield value - _LAST

    def leb128() -> int:
        low = byte()
        return low if low < 0x80 else low - 0x80 + (leb128() << 7)

    libraries = [string() for _ in range(byte())]
    versions = [tuple(stream.read(3)) for _ in range(byte())]
    our_target = 1 << [string() for _ in range(byte())].index("x86_64-linux-gnu")
    for are_variables in (False, True):
        name = None
        for _ in range(int.from_bytes(stream.read(2), "little")):
            name = name or string()
            targets = leb128()
            size = leb128() if are_variables else None
            library = byte()
            for version in last_marked():
                if targets & our_target:
                    yield _Symbol(name, libraries[library & 0x1F], versions[version], size)
            if library & _LAST:
                name = None
