"""Gets a package ready to run on one device of this machine, and builds no more than that needs."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from aotpack.errors import ArgumentError, Error
from aotpack.packaging import linking, staging
from aotpack.packaging.bundle import write_bundle
from aotpack.packaging.launches import check_launches
from aotpack.packaging.package import BUNDLE, read_package
from aotpack.packaging.project import Project, project_files
from aotpack.packaging.sim import build_sim, sim_name
from aotpack.packaging.sources import gather
from aotpack.signature import Signature
from aotpack.targets import Target, select_targets
from aotpack.toolchains import cache, host
from aotpack.toolchains.device import EMBEDDED, compile_kernels

Product = Literal["library", "exe"]

# Not the first function's, which may be one that a package can't have, such as `aux`. Main's messages show it.
_NAME = "package"
_DEFAULT_AMD_TARGET = "gfx1031"


@dataclass(frozen=True)
class Prepared:
    name: str
    signatures: tuple[Signature, ...]
    program: Path  # the library or the exe, with what it needs beside it
    device: str  # as the runtime spells it


def chosen_device(device: str | None) -> str:
    if device is None:
        return os.environ.get("AOTPACK_DEVICE") or "auto"
    if not isinstance(device, str) or not device.isprintable():
        raise ArgumentError(f"the device is {device!r}, and must be a name such as 'hip:0', 'sim' or 'cpu'")
    return device


def exact_device(device: str, built: Sequence[Target] = ()) -> str:
    """The runtime knows only targets, so a card or a family after `sim:` becomes one: of `built`, if any will do."""
    kind, _, which = device.partition(":")
    if kind != "sim" or not which:
        return device
    named = [target for target in select_targets(which) if target.vendor == "amd"]
    if not named:
        raise ArgumentError(
            f"sim stands in for an AMD GPU, and {which} isn't one", "name one, as in sim:gfx90a, or use the device cuda"
        )
    processors = {target.processor for target in built}
    names = [target.name for target in named if target.processor in processors] or [target.name for target in named]
    return f"sim:{_DEFAULT_AMD_TARGET if _DEFAULT_AMD_TARGET in names else names[0]}"


def prepare(paths: Sequence[Path], device: str, product: Product) -> Prepared:
    if folder := next(filter(Path.is_dir, paths), None):
        if len(paths) > 1:
            raise Error(f"{folder} is a folder, which can't be combined with anything else", "load it alone")
        return _from_folder(folder, device, product)
    return _from_sources(paths, exact_device(device), product)


def _from_folder(folder: Path, device: str, product: Product) -> Prepared:
    package, this_os = read_package(folder), host.this_os()
    if package.os != this_os:
        raise Error(
            f"{folder} was built for {package.os.capitalize()}, and can't run on {this_os.capitalize()}",
            f"build it with --os {this_os}, or name its spec or source instead",
        )

    device = exact_device(device, package.targets)

    def read(path: Path) -> bytes:
        if not path.is_file():
            raise Error(f"{folder} has no {path.relative_to(folder)}", "build it with make, or with `aotpack build`")
        return path.read_bytes()

    program = package.library if product == "library" else package.exe
    files = {program.name: read(program)}
    if product == "exe":
        files[BUNDLE] = read(folder / BUNDLE)
    if _kind(device) == "sim":
        stand_in = folder / sim_name(package.name, this_os)
        if stand_in.is_file():
            files[stand_in.name] = read(stand_in)
        else:
            sources = [folder / path for path in package.sources]
            for source in sources:
                read(source)
            include_dirs = [folder / path for path in package.include_dirs]
            bundle = read(folder / BUNDLE)
            files[stand_in.name] = build_sim(package.name, sources, bundle, this_os, include_dirs, package.defines)
    return Prepared(package.name, package.signatures, _install(files) / program.name, device)


def _from_sources(inputs: Sequence[Path], device: str, product: Product) -> Prepared:
    this_os, targets = host.this_os(), targets_for(device)
    sources = gather(inputs, Path("(generated)"), (), ())  # that folder is only ever named, in messages
    program = host.library_name(_NAME, this_os) if product == "library" else host.exe_name(this_os)
    with staging.staged(sources) as stage, ThreadPoolExecutor() as background:
        paths = [stage / path for path in sources.paths]
        code = compile_kernels(paths, targets, this_os, EMBEDDED)
        check_launches(sources, code)
        bundle = write_bundle(code)
        stand_in = background.submit(build_sim, _NAME, paths, bundle, this_os) if _kind(device) == "sim" else None

        project = Project(_NAME, this_os, sources.signatures, sources.paths, bundle)
        staging.add_files(stage, project_files(project), sources)
        files = linking.link_binaries(project, stage, [program])
        if product == "exe":
            files[BUNDLE] = bundle
        if stand_in:
            files[sim_name(_NAME, this_os)] = stand_in.result()
    cache.prune()
    return Prepared(_NAME, sources.functions, _install(files) / program, device)


def _kind(device: str) -> str:
    return device.partition(":")[0]


def targets_for(device: str) -> tuple[Target, ...]:
    """Where a device is misspelt or missing, we build something anyway: the runtime explains that best."""
    kind, _, which = device.partition(":")
    if kind == "sim":
        return select_targets(which or _DEFAULT_AMD_TARGET)
    if kind == "cuda":
        return select_targets("nvidia")
    if kind not in ("auto", "hip"):
        return ()
    with contextlib.suppress(Error):
        if found := tuple(target for target in select_targets("native") if kind == "auto" or target.vendor == "amd"):
            return found
    return select_targets(_DEFAULT_AMD_TARGET)


def _install(files: Mapping[str, bytes]) -> Path:
    """The system loads a path only once, and Windows locks a loaded file: so we never load from the user's folder.

    The stand-in reads its settings once, so other settings get another copy.
    """
    settings = sorted(f"{name}={value}" for name, value in os.environ.items() if name.startswith("AOTPACK_SIM_"))
    return cache.cached_folder(files, *settings)
