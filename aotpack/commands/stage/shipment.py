"""Decides what is shipped, and where in the folder each file goes."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from aotpack.binaries.code_object import ELF_MAGIC
from aotpack.binaries.executables import PE_MAGIC
from aotpack.commands.stage import places, providers
from aotpack.commands.stage.gpu_code import PACK_FOLDER, gpu_code_of
from aotpack.commands.stage.modules import Module, read_module
from aotpack.commands.stage.walk import Closure, Search, walk
from aotpack.errors import Error
from aotpack.interface.package import read_package
from aotpack.plugins.hosts import plugin_files
from aotpack.targets import select_targets

_BINARY_SUFFIXES = (".exe", ".dll", ".pyd")


@dataclass(frozen=True)
class Item:
    source: Path
    reason: str = ""  # who needs it; empty for an input
    group: str = ""  # for the many files of one folder


@dataclass(frozen=True)
class Shipment:
    items: Mapping[str, Item]  # by path in the folder or zip
    left_to: Mapping[str, Sequence[str]]  # DLLs' names, by who supplies them
    notes: Sequence[str]


def plan(
    inputs: Sequence[Path],
    folders: Sequence[Path] = (),
    skip: Sequence[str] = (),
    gfx: Sequence[str] = (),
    with_hip: bool = False,
) -> Shipment:
    """Raises an error that names all that is missing, if anything is."""
    targets = [target.processor for target in select_targets(gfx) if target.vendor == "amd"] if gfx else []
    files = _input_files(inputs)
    roots = _roots(files)
    search = _search(roots, folders, skip, with_hip)
    closure = walk(roots, search)

    items = {path.name: Item(path) for path in files} | _plugins(inputs)
    missing = [_missing_dll(key, closure) for key in closure.missing]
    for key, module in closure.modules.items():
        if module.path not in files:
            items[module.path.name] = Item(module.path, str(closure.needs[key][0]))
        reason = f"opened by {module.path.name}"
        for code in gpu_code_of(module, search.folders, targets):
            if search.skips(code.name):
                continue
            group = code.name if "/" in code.name else ""
            for name, path in code.files.items():
                items.setdefault(name, Item(path, reason, group))
            missing += [] if code.files else [f"{code.name}, {reason}\n    {code.advice}"]
    if missing:
        looked = "\n    ".join(["looked in:", *map(str, search.folders)])
        raise Error("\n  ".join(["nothing was written, since these are missing:", *dict.fromkeys(missing)]), looked)

    left_to: dict[str, list[str]] = {}
    for key, provider in sorted(closure.left_to.items()):
        left_to.setdefault(provider, []).append(key)
    laid_out, layout_notes = _lay_out(items)
    return Shipment(laid_out, left_to, [*_notes(closure, search), *layout_notes])


def _input_files(inputs: Sequence[Path]) -> list[Path]:
    by_name: dict[str, Path] = {}
    for path in (path for given in inputs for path in (_package_binaries(given) if given.is_dir() else [given])):
        if not path.is_file():
            raise Error(f"{path} doesn't exist")
        if not (other := by_name.setdefault(path.name.lower(), path)).samefile(path):
            raise Error(f"{other} and {path} have the same name, and can't share a folder", "stage each by itself")
    return list(by_name.values())


def _package_binaries(folder: Path) -> list[Path]:
    package = read_package(folder)
    if package.os != "windows":
        raise Error(
            f"{folder} was built for Linux, and stage takes Windows binaries",
            "it needs only glibc: ship the library alone, or main with kernels.bin",
        )
    if built := [path for path in package.binaries if path.is_file()]:
        return built
    names = " or ".join(path.name for path in package.binaries)
    raise Error(f"{folder} has no {names}", "build it with make, or `aotpack build`")


def _plugins(inputs: Sequence[Path]) -> dict[str, Item]:
    """Each keeps its host's folder, since it may have the library's name. It needs no DLL that the library doesn't."""
    packages = [read_package(path) for path in inputs if path.is_dir()]
    paths = ((package.folder, path) for package in packages for path in plugin_files(package))
    return {path.relative_to(folder).as_posix(): Item(path) for folder, path in paths if path.is_file()}


def _roots(files: Sequence[Path]) -> list[Module]:
    def is_binary(path: Path) -> bool:
        with path.open("rb") as file:
            return path.suffix.lower() in _BINARY_SUFFIXES or file.read(4).startswith((PE_MAGIC, ELF_MAGIC))

    roots = [read_module(path) for path in files if is_binary(path)]
    if not roots:
        raise Error("none of the inputs is an exe, a DLL or a package's folder", "name one first, and the output last")
    first = roots[0]
    if other := next((root for root in roots if root.binary.machine != first.binary.machine), None):
        raise Error(
            f"{first.path} is for {first.binary.machine}, and {other.path} for {other.binary.machine}",
            "stage each into its own folder",
        )
    return roots


def _search(roots: Sequence[Module], folders: Sequence[Path], skip: Sequence[str], with_hip: bool) -> Search:
    if absent := next((folder for folder in folders if not folder.is_dir()), None):
        raise Error(f"--from {absent} is not a folder")
    near = [*(root.path.parent for root in roots), *(place for folder in folders for place in places.within(folder))]
    return Search(near, places.installed(roots[0].binary.machine), skip, with_hip)


def _missing_dll(key: str, closure: Closure) -> str:
    needs = closure.needs[key]
    advice = providers.advice(key)
    if needs[0].own_release:
        advice = f"it must come from the same release of ROCm as {needs[0].by.path}, and lie beside it"
    heading = ", ".join([needs[0].name, *dict.fromkeys(map(str, needs))])
    return "\n    ".join([heading, *closure.passed_over[key], advice])


def _notes(closure: Closure, search: Search) -> Iterator[str]:
    for key, module in closure.modules.items():
        yield from (f"took {module.path}, since {reason}" for reason in closure.passed_over[key])
        # An input is shipped whatever it lacks, since the user chose it.
        for need in closure.needs[key]:
            if lacking := module.lacks(need.symbols):
                yield f"{module.path} lacks {lacking[0]}, so {need.by.path.name} won't load"
    for key, provider in closure.left_to.items():
        if provider == providers.WINDOWS and (copy := places.find(closure.needs[key][0].by.path.parent, key)):
            yield f"left out {copy}, since Windows has its own; name it as an input to ship it"
    if search.with_hip:
        yield "AMD advises against shipping the HIP runtime: one that is older than the driver may find no GPU"


def _lay_out(items: Mapping[str, Item]) -> tuple[dict[str, Item], list[str]]:
    """ROCm's DLLs look for kernel packs in ../.kpack, so with any packs everything else goes in bin."""
    if not any(name.startswith("../") or posixpath.isabs(name) for name in items):
        return {posixpath.normpath(name): item for name, item in items.items()}, []
    laid_out, out_of_reach = {}, False
    for name, item in items.items():
        path = posixpath.normpath(posixpath.join("bin", name))
        if path.startswith(("../", "/")):
            path, out_of_reach = f"{PACK_FOLDER}/{posixpath.basename(name)}", True
        laid_out[path] = item
    variable = f"ROCM_KPACK_PATH must list each file in {PACK_FOLDER} by its full path, with semicolons between"
    if out_of_reach:
        return laid_out, [f"a DLL looks for its kernel packs outside this folder, so {variable}"]
    return laid_out, [f"keep bin and {PACK_FOLDER} side by side, or else {variable}"]
