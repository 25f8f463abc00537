"""Builds as little of the C and C++ libraries as a program needs. libraries.toml lists their parts."""

import functools
import re
import tomllib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from aotpack.system.cache import cached, digest
from aotpack.system.parallel import in_parallel
from aotpack.system.resources import data_folder
from aotpack.targets.systems import OS
from aotpack.toolchains import embedded, headers, includes, system_libraries
from aotpack.toolchains.host import TRIPLES
from aotpack.toolchains.system_libraries import GLIBC_LIBRARIES, PROGRAM_LIBRARIES, WINDOWS_LONG_DOUBLE

_ZIG_TARGETS: dict[OS, str] = {"windows": "x86_64-windows-gnu", "linux": "x86_64-linux-gnu"}
_FLAGS = (
    *("--no-default-config", "-nostdinc", "-O2", "-w", "-DNDEBUG", "-fvisibility=hidden", "-funwind-tables"),
    *("-ffunction-sections", "-fdata-sections", "-fno-ident"),
)
_LIBCXX_FLAGS = (
    *("-std=c++23", "-fvisibility-global-new-delete=force-hidden", "-D_LIBCPP_BUILDING_LIBRARY"),
    *("-DLIBCXX_BUILDING_LIBCXXABI", "-DLIBC_NAMESPACE=__llvm_libc_common_utils"),
)
# By the top folder in the ziglang package: flags, and include folders.
_SETTINGS = {
    "libcxx": (_LIBCXX_FLAGS, ("libcxx/src", "libcxx/libc")),
    "libcxxabi": (
        (*_LIBCXX_FLAGS, "-D_LIBCXXABI_BUILDING_LIBRARY", "-DLIBCXXABI_NON_DEMANGLING_TERMINATE"),
        ("libcxx/src", "libunwind/include"),
    ),
    "libunwind": (
        ("-D_LIBUNWIND_HIDE_SYMBOLS", "-D_LIBUNWIND_IS_NATIVE_ONLY", "-fno-exceptions", "-fno-rtti"),
        ("libunwind/include",),
    ),
    "libc": (
        ("-std=gnu11", "-D_CRTBLD", "-D_SYSCRT=1", "-DCRTDLL=1", "-DHAVE_CONFIG_H", "-D__USE_MINGW_ANSI_STDIO=0"),
        ("libc/mingw/include",),
    ),
}
_MINGW_FUNCTION_FOLDERS = ("stdio", "misc", "string", "ctype", "math/x86", "math", "complex")


@dataclass(frozen=True)
class Part:
    name: str
    units: tuple[tuple[Path, ...], ...]
    provides: str | None = None  # a pattern for the symbols that it may have


def basic_parts(os: OS, is_exe: bool) -> list[Part]:
    """What every program is linked with."""
    layer = Part("the host API", (tuple(sorted((data_folder("runtime") / "programs").glob("*.cpp"))),))
    return [layer, _startup_part(os, is_exe), *(part for part in _listed_parts(os) if part.provides is None)]


def part_for(symbol: str, os: OS, tried: Collection[Part]) -> Part | None:
    """The next place to look for a symbol, as the linker spells it."""
    listed = [part for part in _listed_parts(os) if part.provides and re.search(part.provides, symbol)]
    candidates = [*_mingw_functions(symbol), *listed] if os == "windows" else listed
    return next((part for part in candidates if part not in tried), None)


def build_parts(parts: Sequence[Part], os: OS, on_building: Callable[[Part], None]) -> list[Path]:
    """Objects and import libraries, in the cache."""

    def build(job: tuple[Part, tuple[Path, ...]]) -> Path:
        part, paths = job
        if ".def" in paths[0].suffixes:
            return system_libraries.mingw_import_library(paths[0].name)

        def make(scratch: Path) -> bytes:
            on_building(part)
            return _compile_zig(paths[0], os, scratch) if paths[0].suffix == ".zig" else _compile(paths, os, scratch)

        return cached(_key(paths, os), make)

    return in_parallel(build, [(part, unit) for part in parts for unit in part.units])


def system_parts(os: OS) -> list[Path]:
    """Import libraries, or stubs: Windows' own Universal C Runtime, or glibc."""
    if os == "linux":
        return system_libraries.linux_libraries([*GLIBC_LIBRARIES, *PROGRAM_LIBRARIES])
    folder = embedded.library_folder() / "libc/mingw/lib-common"
    names = [*sorted(path.name for path in folder.glob("api-ms-win-crt-*")), "kernel32.def.in"]
    return in_parallel(system_libraries.mingw_import_library, names)


def more_imports(os: OS) -> list[str]:
    """What a program may import, beyond what any package may."""
    if os == "linux":
        return list(PROGRAM_LIBRARIES.values())
    folder = embedded.library_folder() / "libc/mingw/lib-common"
    listed = (unit[0] for part in _listed_parts("windows") for unit in part.units if ".def" in unit[0].suffixes)
    return [f"{path.name.partition('.')[0]}.dll" for path in (*folder.glob("api-ms-win-crt-*"), *listed)]


@functools.cache
def _listed_parts(os: OS) -> list[Part]:
    def read(entry: dict[str, str]) -> Part:
        folder = embedded.library_folder() / entry["folder"]
        units = tuple(tuple(folder / name for name in unit.split()) for unit in entry["units"])
        return Part(entry["name"], units, entry.get("provides"))

    table = tomllib.loads(Path(__file__).with_name("libraries.toml").read_text(encoding="utf-8"))
    return [read(entry) for entry in table["parts"] if entry.get("os", os) == os]


def _startup_part(os: OS, is_exe: bool) -> Part:
    if os == "windows":
        paths = [embedded.library_folder() / "libc/mingw/crt" / ("crtexe.c" if is_exe else "crtdll.c")]
        paths += [
            data_folder("runtime") / name
            for name in ("os/startup/stack_probe.cpp", "programs/startup/windows_math.cpp")
        ]
    else:
        names = ["os/startup/linux.cpp", "programs/startup/linux.cpp", "programs/startup/linux_math.cpp"]
        names += ["os/startup/linux_exe.cpp"] * is_exe
        paths = [data_folder("runtime") / name for name in names]
    return Part("start-up", tuple((path,) for path in paths))


def _mingw_functions(symbol: str) -> list[Part]:
    """MinGW keeps what the system's C library lacks in a file for each function, named after it."""
    name = symbol.removeprefix("__declspec(dllimport) ")
    if not name.isidentifier():
        return []
    mingw = embedded.library_folder() / "libc/mingw"
    stems = dict.fromkeys((f"ucrt_{name}", f"ucrt{name}", f"ucrt-{name}", name, name.lstrip("_"), f"mingw_{name}"))
    files = (
        f"{folder}/{stem}{suffix}" for stem in stems for folder in _MINGW_FUNCTION_FOLDERS for suffix in (".c", ".S")
    )
    return [Part("C functions", ((mingw / file,),)) for file in files if (mingw / file).is_file()]


def _is_ours(path: Path) -> bool:
    return path.is_relative_to(data_folder("runtime"))


def _name(path: Path) -> str:
    return path.relative_to(data_folder("runtime") if _is_ours(path) else embedded.library_folder()).as_posix()


def _key(paths: Sequence[Path], os: OS) -> str:
    text = includes.fingerprint(paths, [data_folder("backends") / "include"]) if _is_ours(paths[0]) else ""
    flags = (word for word in _flags(paths[0], os) if not word.startswith(("-I", "-isystem", "-ffile-prefix-map")))
    return digest("library", embedded.identity(), text, *flags, *map(_name, paths))


def _flags(path: Path, os: OS) -> list[str]:
    own, folders = (("-std=c++20",), ()) if _is_ours(path) else _SETTINGS.get(_name(path).partition("/")[0], ((), ()))
    library = embedded.library_folder()
    words = [f"--target={TRIPLES[os]}", *_FLAGS, *own, "-fPIC" if os == "linux" else WINDOWS_LONG_DOUBLE]
    words += [f"-I{library / folder}" for folder in folders]
    words += headers.plain_arguments(os, is_cxx=path.suffix == ".cpp")
    return words + [f"-ffile-prefix-map={folder}=." for folder in (library, data_folder("runtime").parent)]


def _compile(paths: Sequence[Path], os: OS, scratch: Path) -> bytes:
    # Assembly passes through a file. It stays here, since clang on Windows can't use a temporary folder with a % in it.
    is_assembly = paths[0].suffix == ".S"
    unit = scratch / ("unit.asm" if is_assembly else f"unit{paths[0].suffix}")
    flags = _flags(paths[0], os) + ["-save-temps", "-x", "assembler-with-cpp"] * is_assembly
    unit.write_bytes("".join(f'#include "{path.as_posix()}"\n' for path in paths).encode("utf-8", "surrogateescape"))
    failure = f"the library's {_name(paths[0])} doesn't compile"
    embedded.run("clang", *flags, "-c", unit.name, "-o", "unit.o", folder=scratch, failure=failure)
    return (scratch / "unit.o").read_bytes()


def _compile_zig(path: Path, os: OS, scratch: Path) -> bytes:
    words = ["-target", _ZIG_TARGETS[os], "-mcpu=baseline", "-OReleaseFast", "-fno-builtin", "-fstrip", "-fPIC", "-lc"]
    words += ["-ffunction-sections", "-fdata-sections", "--cache-dir", "cache", "--global-cache-dir", "cache"]
    failure = f"the library's {path.name} doesn't compile"
    embedded.run("build-obj", path, *words, "-femit-bin=unit.o", folder=scratch, failure=failure)
    return (scratch / "unit.o").read_bytes()
