"""Checks what we link: it may need only what the OS has."""

from collections.abc import Sequence

from aotpack.binaries.executables import Binary, read_binary
from aotpack.errors import BuildError
from aotpack.toolchains.system_libraries import GLIBC_LIBRARIES, OLDEST_GLIBC, WINDOWS_LIBRARIES


def audit_imports(data: bytes, file_name: str, also: Sequence[str] = ()) -> Binary:
    """`also` names more of the system's libraries that it may import."""
    binary = read_binary(data, file_name)
    allowed = (*(WINDOWS_LIBRARIES if binary.os == "windows" else GLIBC_LIBRARIES.values()), *also)
    if foreign := [library for library in binary.imports if library.lower() not in map(str.lower, allowed)]:
        raise BuildError(
            f"{file_name} imports {', '.join(foreign)}, and a package may import only {', '.join(allowed)}",
            "load the library at run time instead",
        )
    if binary.glibc and binary.glibc[:2] > OLDEST_GLIBC:
        needed, oldest = (".".join(map(str, version)) for version in (binary.glibc, OLDEST_GLIBC))
        raise BuildError(f"{file_name} needs glibc {needed}, and a package must run on {oldest}")
    return binary
