"""The compiler arguments that give hand-written code our HIP and CUDA headers, and the C and C++ libraries' own."""

import functools
import json
from pathlib import Path
from typing import Literal

from aotpack.system.cache import cached, digest
from aotpack.system.resources import data_folder
from aotpack.targets.systems import OS
from aotpack.toolchains import embedded, system_libraries
from aotpack.toolchains.host import C_HEADER_FOLDERS

Dialect = Literal["hip", "cuda"]
Pass = Literal["amd", "ptx", "host"]

_FOLDER = data_folder("backends") / "include"
PORTABLE_FOLDER = _FOLDER / "portable"  # an installed hipcc has headers of its own, and lacks only these
_RUNTIME_HEADERS: dict[Dialect, str] = {"hip": "hip/hip_runtime.h", "cuda": "cuda_runtime.h"}
# Types are aligned by these, as with std::hardware_destructive_interference_size.
_HOST_MACROS = {"__GCC_DESTRUCTIVE_SIZE": 64, "__GCC_CONSTRUCTIVE_SIZE": 64, "__BIGGEST_ALIGNMENT__": 16}
# ziglang's libc++ has no __config_site: `zig c++` passes these, and builds the library with them.
_LIBCXX_DEFINES = (
    *("_LIBCPP_ABI_VERSION=1", "_LIBCPP_ABI_NAMESPACE=__1", "_LIBCPP_HAS_THREADS=1", "_LIBCPP_HAS_MONOTONIC_CLOCK"),
    *("_LIBCPP_HAS_TERMINAL", "_LIBCPP_HAS_MUSL_LIBC=0", "_LIBCPP_HAS_FILESYSTEM=1", "_LIBCPP_HAS_RANDOM_DEVICE"),
    *("_LIBCPP_HAS_LOCALIZATION", "_LIBCPP_HAS_UNICODE", "_LIBCPP_HAS_WIDE_CHARACTERS", "_LIBCPP_PSTL_BACKEND_SERIAL"),
    *("_LIBCXXABI_DISABLE_VISIBILITY_ANNOTATIONS", "_LIBCPP_DISABLE_VISIBILITY_ANNOTATIONS"),
    *("_LIBCPP_HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0", "_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE"),
    "_LIBCPP_ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
)
_OS_DEFINES: dict[OS, tuple[str, ...]] = {
    "windows": ("__MSVCRT_VERSION__=0xE00", "_WIN32_WINNT=0x0a00", "__CRT__NO_INLINE"),
    "linux": (f"__GLIBC_MINOR__={system_libraries.OLDEST_GLIBC[1]}", "_GNU_SOURCE"),
}


def arguments(dialect: Dialect, compiler_pass: Pass, os: OS, wave_size: int) -> list[str]:
    """For one pass over a HIP or CUDA source. They go to clang's driver."""
    words = [*plain_arguments(os), f"-DAOTPACK_PASS_{compiler_pass.upper()}", f"-DAOTPACK_WAVE_SIZE={wave_size}"]
    words += machine_arguments(compiler_pass, os)
    if dialect == "cuda":
        words.append("-DAOTPACK_CUDA_SOURCE")
    if compiler_pass == "amd":
        words.append("-mprintf-kind=buffered")  # the other kind calls the host, and Windows' driver can't
    return [*words, "-include", str(_FOLDER / _RUNTIME_HEADERS[dialect])]


def machine_arguments(compiler_pass: Pass, os: OS) -> list[str]:
    """Left alone, clang's passes describe different machines."""
    if compiler_pass != "host":
        return [word for name, value in _HOST_MACROS.items() for word in (f"-U{name}", f"-D{name}={value}")]
    # The host's pass gets the GPU's macros too, and takes that GPU to be on Linux.
    return ["-U__LP64__", "-U_LP64", system_libraries.WINDOWS_LONG_DOUBLE] if os == "windows" else []


def plain_arguments(os: OS, is_cxx: bool = True) -> list[str]:
    """For C or C++ with no device code, to which the runtime headers give their types and the host API."""
    library = embedded.library_folder()
    folders = [_FOLDER, PORTABLE_FOLDER, *[library / "libcxx/include", library / "libcxxabi/include"] * is_cxx]
    folders += [library / "include", *(library / "libc/include" / name for name in C_HEADER_FOLDERS[os])]
    return [*(f"-isystem{folder}" for folder in folders), *(f"-D{name}" for name in _LIBCXX_DEFINES + _OS_DEFINES[os])]


def any_case_arguments(os: OS) -> list[str]:
    """Code from Windows spells its headers as it likes, as in <Windows.h>, and MinGW's files are in lower case."""
    if os != "windows":
        return []
    folder = embedded.library_folder() / "libc/include" / C_HEADER_FOLDERS[os][0]

    def overlay(_: Path) -> bytes:
        paths = sorted(folder.glob("*.h"))
        files = [{"type": "file", "name": path.name, "external-contents": str(path)} for path in paths]
        root = {"type": "directory", "name": str(folder), "contents": files}
        text = json.dumps({"version": 0, "case-sensitive": "false", "roots": [root]}, ensure_ascii=False)
        return text.encode("utf-8", "surrogateescape")

    return ["-ivfsoverlay", str(cached(digest("header overlay", embedded.identity(), str(folder)), overlay))]


@functools.cache
def identity() -> str:
    """For cache keys: changes with any header that hand-written code may read."""
    return digest(*(path.read_bytes() for path in sorted(data_folder("backends").rglob("*.h"))))
