"""An exe or a DLL, and the DLLs that it needs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from aotpack.binaries.executables import Binary, read_binary
from aotpack.commands.stage import places
from aotpack.errors import Error

# ROCm opens these with LoadLibrary, under names that change with each release. The names stand in its DLLs as text.
_OPENED_AT_RUN_TIME = {
    r"amdhip64.*": ("amd_comgr",),
    r"hiprtc\d*\.dll": ("amd_comgr", "hiprtc-builtins"),
}


@dataclass(frozen=True)
class Module:
    path: Path
    binary: Binary
    data: bytes = field(repr=False)

    @property
    def key(self) -> str:
        return self.path.name.lower()

    def lacks(self, symbols: frozenset[str]) -> list[str]:
        return sorted(symbols - {*self.binary.exports, *(f"#{ordinal}" for ordinal in self.binary.ordinals)})


@dataclass(frozen=True)
class Need:
    name: str
    by: Module
    how: str = "imported"
    symbols: frozenset[str] = frozenset()  # without which `by` won't load
    own_release: bool = False  # only the copy beside `by` will do

    @property
    def key(self) -> str:
        return self.name.lower()

    def __str__(self) -> str:
        return f"{self.how} by {self.by.path.name}"


def read_module(path: Path) -> Module:
    data = path.read_bytes()
    binary = read_binary(data, str(path))
    if binary.os != "windows":
        raise Error(f"{path} is a Linux binary, and stage takes Windows ones", "build it with --os windows")
    return Module(path, binary, data)


def needs_of(module: Module) -> Iterator[Need]:
    for library, symbols in module.binary.imports.items():
        if library in module.binary.delayed:  # a program may do without such a function
            yield Need(_file_name(library), module, "delay-loaded")
        else:
            yield Need(_file_name(library), module, symbols=frozenset(symbols))
    for library in dict.fromkeys(forward.rpartition(".")[0] for forward in module.binary.forwards):
        yield Need(_file_name(library), module, "forwarded to")
    for pattern, prefixes in _OPENED_AT_RUN_TIME.items():
        if re.fullmatch(pattern, module.key):
            for name in (name for prefix in prefixes for name in _opened_names(module, prefix)):
                yield Need(name, module, "loaded at run time", own_release=True)


def _file_name(library: str) -> str:
    return library if "." in library else f"{library}.dll"


def _opened_names(module: Module, prefix: str) -> list[str]:
    """A DLL may hold several names to try in turn, or build the name from its version."""
    folder = module.path.parent
    named = sorted({name.decode() for name in re.findall(rf"{prefix}\w*\.dll".encode(), module.data)})
    if named:
        return [name for name in named if places.find(folder, name)] or named[:1]
    beside = sorted(path.name for path in folder.iterdir() if re.fullmatch(rf"{prefix}\w*\.dll", path.name.lower()))
    return beside or ([f"{prefix}.dll"] if prefix.encode() in module.data else [])
