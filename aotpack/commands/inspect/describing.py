"""Describes a package or any one of its files, as data that can be printed or written as JSON."""

import dataclasses
from pathlib import Path
from typing import Any

from aotpack.binaries import bundle, code_object
from aotpack.binaries.executables import PE_MAGIC, read_binary
from aotpack.building.device_code import read_device_code
from aotpack.building.sources import SourceOptions, gather
from aotpack.building.workshop import open_workshop
from aotpack.errors import Error
from aotpack.interface import kernel_json, manifest
from aotpack.interface.kernel_names import declaration, spelling
from aotpack.interface.kernels import Interface
from aotpack.interface.package import BUNDLE, MANIFEST, read_package
from aotpack.sim import sim_name
from aotpack.system.file_kinds import is_source
from aotpack.text.reading import decode
from aotpack.toolchains.device import EMBEDDED

Description = dict[str, Any]


def inspect(path: Path) -> Description:
    """Has `kind` and `path`, and whichever of `functions`, `kernels`, `targets`, `binaries` and the like apply."""
    if not path.exists():
        raise Error(f"{path} doesn't exist")
    if path.is_dir() or path.name == MANIFEST:
        return _package(path if path.is_dir() else path.parent)
    data, origin = path.read_bytes(), str(path)
    if data.startswith((bundle.MAGIC, bundle.COMPRESSED_MAGIC)):
        return {"kind": "bundle", "path": origin, "bytes": len(data), "targets": _targets(data, origin)}
    if code_object.is_code_object(data):
        return {"kind": "code object", "path": origin, "bytes": len(data), "targets": [_target(data, origin)]}
    if data.startswith((PE_MAGIC, code_object.ELF_MAGIC)):
        return _binary(data, origin) | {"targets": _embedded_targets(data, origin)}
    text = decode(data, origin) if is_source(path) else data.decode("utf-8-sig", "replace")
    if signatures := manifest.read_comment_block(text, origin):
        return {"kind": "source", "path": origin, "functions": manifest.to_json(signatures)["functions"]}
    if is_source(path):
        return _handwritten_source(path)
    raise Error(
        f"{path} is not something that inspect reads",
        "name a package's folder, a kernels.bin, a code object, a source, an exe or a library",
    )


def _package(folder: Path) -> Description:
    package = read_package(folder)
    if not (kernels := folder / BUNDLE).is_file():
        raise Error(f"{kernels} is missing", "build the package again")
    binaries = [*package.binaries, folder / sim_name(package.name, package.os)]
    if package.plugins:
        from aotpack.plugins.hosts import plugin_files

        binaries += plugin_files(package)
    part = package.handwritten
    return {
        "kind": "package",
        "path": str(folder),
        "name": package.name,
        "os": package.os,
        "compiler": package.compiler,
        "sources": [*package.sources, *(part.sources if part else ())],
        **({"plugins": list(package.plugins)} if package.plugins else {}),
        "functions": manifest.to_json(package.signatures)["functions"],
        **(_interface(part.interface) if part else {}),
        "targets": _targets(kernels.read_bytes(), str(kernels)),
        "binaries": [_binary(path.read_bytes(), str(path)) for path in binaries if path.is_file()],
    }


def _handwritten_source(path: Path) -> Description:
    """As it is for the default OS."""
    sources = gather([path], Path("(generated)"), SourceOptions())
    with open_workshop(sources, "windows", SourceOptions()) as workshop:
        code = read_device_code(workshop, (), EMBEDDED, lambda _: None)
        functions = manifest.to_json(code.project("package").functions)["functions"]
    assert code.survey is not None
    kind = "program" if code.program else "hand-written source"
    return {"kind": kind, "path": str(path), "functions": functions, **_interface(code.survey.interface)}


def _interface(interface: Interface) -> Description:
    """As manifest.json has it, with a declaration of each for people."""
    described = kernel_json.to_json(interface)
    for entry, kernel in zip(described["kernels"], interface.kernels, strict=True):
        entry["declaration"] = declaration(kernel)
    for entry, variable in zip(described["variables"], interface.variables, strict=True):
        entry["declaration"] = f"{spelling(variable.type)} {variable.name}"
    return described


def _targets(data: bytes, origin: str) -> list[Description]:
    return [_target(code, f"{origin}'s entry for {name}") for name, code in bundle.read_bundle(data, origin).items()]


def _target(code: bytes, origin: str) -> Description:
    identity = code_object.identify(code, origin)
    return {
        "name": identity.target,
        "format": "code object" if code.startswith(code_object.ELF_MAGIC) else "PTX",
        "version": identity.version,
        "bytes": len(code),
        "kernels": [dataclasses.asdict(kernel) for kernel in code_object.read_kernels(code, origin)],
    }


def _binary(data: bytes, origin: str) -> Description:
    binary = read_binary(data, origin)
    return {
        "kind": "library" if binary.is_library else "exe",
        "path": origin,
        "bytes": len(data),
        "os": binary.os,
        "glibc": binary.glibc and ".".join(map(str, binary.glibc)),
        "imports": {library: list(symbols) for library, symbols in binary.imports.items()},
        "exports": list(binary.exports),
    }


def _embedded_targets(data: bytes, origin: str) -> list[Description]:
    """A library holds its bundle. The magic also stands alone, in the code that reads bundles."""
    start = -1
    while (start := data.find(bundle.MAGIC, start + 1)) >= 0:
        try:
            if targets := _targets(data[start:], origin):
                return targets
        except Error:
            continue
    return []
