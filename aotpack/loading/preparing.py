"""Gets a package ready to run on one device of this machine, and builds no more than that needs."""

import contextlib
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from aotpack.building.device_code import read_device_code
from aotpack.building.generating import generate_source
from aotpack.building.sources import SourceOptions, check_inputs, gather
from aotpack.building.workshop import open_workshop
from aotpack.errors import ArgumentError, Error
from aotpack.interface.kernels import Interface
from aotpack.interface.package import BUNDLE, Package, read_package
from aotpack.interface.signature import Signature
from aotpack.project import linking
from aotpack.project.files import project_files
from aotpack.sim import build_sim, sim_name
from aotpack.system import cache, signals
from aotpack.system.parallel import Pool
from aotpack.targets import TYPICAL_AMD, Target, select_targets
from aotpack.targets.systems import exe_name, library_name
from aotpack.toolchains import host
from aotpack.toolchains.device import EMBEDDED

Product = Literal["library", "exe"]

# Not the first function's, which may be one that a package can't have, such as `aux`. Main's messages show it.
_NAME = "package"


@dataclass(frozen=True)
class Prepared:
    name: str
    signatures: tuple[Signature, ...]
    program: Path  # the library or the exe, with what it needs beside it
    device: str  # as the runtime spells it
    interface: Interface | None = None  # of hand-written kernels
    is_program: bool = False  # whether `program` has the author's own main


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
    return f"sim:{TYPICAL_AMD if TYPICAL_AMD in names else names[0]}"


@signals.tidy_ending()
def prepare(paths: Sequence[Path], device: str, product: Product, options: SourceOptions) -> Prepared:
    if folder := next(filter(Path.is_dir, paths), None):
        if len(paths) > 1:
            raise Error(f"{folder} is a folder, which can't be combined with anything else", "load it alone")
        if options != SourceOptions():
            raise Error(f"{folder} is built already, so options for its compiler come too late", "name its sources")
        return _from_folder(folder, device, product)
    return _from_sources(paths, exact_device(device), product, options)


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

    if package.is_program:
        _require_main(package.exe in package.binaries, product, folder)
    program = package.library if product == "library" else package.exe
    files = {program.name: read(program)}
    if product == "exe":
        files[BUNDLE] = read(folder / BUNDLE)
    if _kind(device) == "sim":
        stand_in = folder / sim_name(package.name, this_os)
        files[stand_in.name] = read(stand_in) if stand_in.is_file() else _sim_for(package, read)
    interface = package.handwritten.interface if package.handwritten else None
    installed = _install(files) / program.name
    return Prepared(package.name, package.signatures, installed, device, interface, package.is_program)


def _sim_for(package: Package, read: Callable[[Path], bytes]) -> bytes:
    folder, part, survey = package.folder, package.handwritten, None
    for path in (*package.sources, *(part.sources if part else ())):
        read(folder / path)
    if part:
        from aotpack.building.surveying import survey_of

        options = SourceOptions((), package.defines, part.std, part.device_flags)
        survey = survey_of(folder, part.sources, package.include_dirs, package.os, options, package.targets, EMBEDDED)
    sources, include_dirs = ([folder / path for path in paths] for paths in (package.sources, package.include_dirs))
    return build_sim(package.name, sources, read(folder / BUNDLE), package.os, include_dirs, package.defines, survey)


def _from_sources(inputs: Sequence[Path], device: str, product: Product, options: SourceOptions) -> Prepared:
    this_os, targets = host.this_os(), targets_for(device)
    check_inputs(inputs, options)
    from_specs = generate_source(inputs, (), targets, lambda _: None)
    sources = gather(inputs, Path("(generated)"), options, from_specs)  # that folder is only ever named, in messages
    program = library_name(_NAME, this_os) if product == "library" else exe_name(this_os)
    with open_workshop(sources, this_os, options) as workshop, Pool() as background:
        code = read_device_code(workshop, targets, EMBEDDED, _note)
        if code.program:
            _require_main(code.program.has_main, product, inputs[0])
        name = sources.default_name if code.program else _NAME
        project = replace(code.project(name), bundle=code.bundle())
        stand_in = background.submit(code.sim, name, project.bundle) if _kind(device) == "sim" else None
        if code.program:
            from aotpack.programs import link_program

            files = link_program(name, code.program, project.bundle, _note)
        else:
            workshop.add_files(project_files(project))
            binary = project.library if product == "library" else project.exe
            files = linking.link_binaries(project, workshop.folder, [binary])
        if product == "exe":
            files[BUNDLE] = project.bundle
        if stand_in:
            files[sim_name(name, this_os)] = stand_in.result()
    cache.prune()
    return Prepared(name, project.functions, _install(files) / program, device, project.interface, bool(code.program))


def _require_main(has_main: bool, product: Product, origin: Path) -> None:
    if has_main and product == "library":
        raise Error(f"{origin} is a program with a main of its own, and can't be loaded", "`aotpack run` runs it")
    if not has_main:
        raise Error(
            f"{origin} has host code of its own and no main, so it builds to a library with its own exports",
            "build it, and call those; or keep the kernels in a file by themselves",
        )


def _note(line: str) -> None:
    print(line, file=sys.stderr)


def _kind(device: str) -> str:
    return device.partition(":")[0]


def targets_for(device: str) -> tuple[Target, ...]:
    """Where a device is misspelt or missing, we build something anyway: the runtime explains that best."""
    kind, _, which = device.partition(":")
    if kind == "sim":
        return select_targets(which or TYPICAL_AMD)
    if kind == "cuda":
        return select_targets("nvidia")
    if kind not in ("auto", "hip"):
        return ()
    with contextlib.suppress(Error):
        if found := tuple(target for target in select_targets("native") if kind == "auto" or target.vendor == "amd"):
            return found
    return select_targets(TYPICAL_AMD)


def _install(files: Mapping[str, bytes]) -> Path:
    """The system loads a path only once, and Windows locks a loaded file: so we never load from the user's folder.

    The stand-in reads its settings once, so other settings get another copy.
    """
    settings = sorted(f"{name}={value}" for name, value in os.environ.items() if name.startswith("AOTPACK_SIM_"))
    return cache.cached_folder(files, *settings)
