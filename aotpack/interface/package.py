"""A built package: its name, and the manifest.json that describes it."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aotpack.errors import Error
from aotpack.interface import manifest
from aotpack.interface.signature import Signature
from aotpack.targets import Target, select_targets
from aotpack.targets.systems import OS, SYSTEMS, exe_name, library_name

if TYPE_CHECKING:
    from aotpack.interface.kernels import Interface

MANIFEST = "manifest.json"
BUNDLE = "kernels.bin"

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_LONGEST_NAME = 64
_RESERVED_NAMES = {
    r"con|prn|aux|nul|(com|lpt)\d": "Windows keeps it for a device, and no file can have it",
    r"kernel32|kernelbase|ntdll|msvcrt|ucrtbase|nvcuda|amdhip64(_\d+)?": "a system DLL has it",
}


@dataclass(frozen=True)
class Handwritten:
    """A package's hand-written part."""

    sources: tuple[str, ...]
    std: str
    device_flags: tuple[str, ...]
    interface: "Interface"
    builds: str  # "kernels", or for sources with host code of their own, "exe" or "library"


@dataclass(frozen=True)
class Package:
    folder: Path
    name: str
    os: OS
    signatures: tuple[Signature, ...]
    targets: tuple[Target, ...]
    compiler: str
    sources: tuple[str, ...]  # relative to the folder, like the include folders
    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    plugins: tuple[str, ...] = ()  # the names of their hosts
    handwritten: Handwritten | None = None

    @property
    def is_program(self) -> bool:
        return self.handwritten is not None and self.handwritten.builds != "kernels"

    @property
    def binaries(self) -> list[Path]:
        """The exe and the library. A program is only one of them."""
        builds = self.handwritten and self.handwritten.builds
        return [self.exe] if builds == "exe" else [self.library] if builds == "library" else [self.exe, self.library]

    @property
    def exe(self) -> Path:
        """Where `build` or `make` puts it. The same goes for the library."""
        return self.folder / exe_name(self.os)

    @property
    def library(self) -> Path:
        return self.folder / library_name(self.name, self.os)


def check_name(name: str) -> str:
    """A package's name is both a file's name and the prefix of C functions."""
    hint = "choose another with --name"
    if not _NAME.fullmatch(name) or len(name) > _LONGEST_NAME:
        rule = f"a letter, then letters, digits and underscores, {_LONGEST_NAME} at most"
        raise Error(f"{name!r} can't name a package: a name is {rule}", hint)
    require_file_name(name, "a package", hint)
    return name


def require_file_name(stem: str, what: str, hint: str) -> None:
    for pattern, reason in _RESERVED_NAMES.items():
        if re.fullmatch(pattern, stem, re.IGNORECASE):
            raise Error(f"'{stem}' can't name {what}: {reason}", hint)


def manifest_file(package: Package) -> bytes:
    document = {
        "format": manifest.FORMAT,
        "name": package.name,
        "os": package.os,
        "targets": [target.name for target in package.targets],
        "compiler": package.compiler,
        "sources": list(package.sources),
        "include_dirs": list(package.include_dirs),
        "defines": list(package.defines),
        **({"plugins": list(package.plugins)} if package.plugins else {}),
        **manifest.to_json(package.signatures),
    }
    if part := package.handwritten:
        from aotpack.interface import kernel_json

        how = {"sources": list(part.sources), "std": part.std, "device_flags": list(part.device_flags)}
        document["handwritten"] = {**how, "builds": part.builds, **kernel_json.to_json(part.interface)}
    return f"{manifest.dumps(document)}\n".encode("ascii")


def read_package(folder: Path) -> Package:
    path = folder / MANIFEST
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        raise Error(f"{folder} is not a package: it has no {MANIFEST}", "name a folder that aotpack built") from None
    except OSError as problem:
        raise Error(f"can't read {path}: {problem.strerror}") from None
    signatures = manifest.parse(text, str(path))
    document = json.loads(text)

    def strings(key: str, table: dict[str, Any] = document) -> tuple[str, ...]:
        if not isinstance(table[key], list) or not all(isinstance(item, str) for item in table[key]):
            raise ValueError(f"'{key}' is not a list of strings")
        return tuple(table[key])

    def handwritten(part: dict[str, Any]) -> Handwritten:
        from aotpack.interface import kernel_json

        sources, flags = strings("sources", part), strings("device_flags", part)
        return Handwritten(sources, str(part["std"]), flags, kernel_json.from_json(part), str(part["builds"]))

    try:
        if document["os"] not in SYSTEMS:
            raise ValueError(f"{document['os']!r} is not an OS")
        return Package(
            folder=folder,
            name=check_name(document["name"]),
            os=document["os"],
            signatures=signatures,
            targets=select_targets(strings("targets")),
            compiler=str(document["compiler"]),
            sources=strings("sources"),
            include_dirs=strings("include_dirs"),
            defines=strings("defines"),
            plugins=strings("plugins") if "plugins" in document else (),
            handwritten=handwritten(document["handwritten"]) if "handwritten" in document else None,
        )
    except (Error, ValueError, LookupError, TypeError, AttributeError) as problem:
        reason = f"{problem} is missing" if isinstance(problem, KeyError) else str(problem).splitlines()[0]
        raise Error(f"{path}: the manifest is damaged: {reason}", "build the package again") from None
