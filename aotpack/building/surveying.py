"""Asks the compiler about a package's hand-written sources, and tells the user what it found."""

from collections.abc import Callable, Sequence
from pathlib import Path

from aotpack.building.host_sections import annotations_in
from aotpack.building.sources import SourceOptions, Sources
from aotpack.building.workshop import Workshop
from aotpack.compiler.antares.files import is_kernel_file
from aotpack.errors import Error
from aotpack.handwritten.spinlocks import spinlock_warnings
from aotpack.handwritten.survey import Survey, survey
from aotpack.handwritten.units import DEFAULT_STANDARD, Settings
from aotpack.targets import TYPICAL_AMD, Target, select_targets
from aotpack.targets.systems import OS
from aotpack.toolchains.device import Compiler
from aotpack.toolchains.host import this_os


def survey_sources(
    workshop: Workshop, targets: Sequence[Target], compiler: Compiler, report: Callable[[str], None]
) -> Survey:
    folder, sources, os, options = workshop.folder, workshop.sources, workshop.os, workshop.options
    found = survey_of(folder, sources.handwritten, sources.include_dirs, os, options, targets, compiler)
    for warning in (*found.warnings, *spinlock_warnings(found)):
        report(workshop.with_origins(warning))

    if found.is_program:
        _announce_program(sources, found, report)
    elif not found.interface.kernels:
        first = sources.origins[sources.handwritten[0]]
        raise Error(
            f"{first} has no __global__ function, no host code and no `/* aotpack manifest` block",
            "a template counts once it's instantiated, as in `template __global__ void scale<float>(float*, int);`",
        )
    return found


def survey_of(
    folder: Path,
    paths: Sequence[str],
    include_dirs: Sequence[str],
    os: OS,
    options: SourceOptions,
    targets: Sequence[Target],
    compiler: Compiler,
) -> Survey:
    """Of hand-written sources in a package's folder, which the paths and the include folders are relative to."""
    root, std = folder.resolve(), options.std or DEFAULT_STANDARD
    settings = Settings(os, root, tuple(root / p for p in include_dirs), options.defines, std, options.device_flags)
    target = min(targets or select_targets(TYPICAL_AMD), key=lambda target: target.vendor != "amd")
    return survey([root / path for path in paths], settings, target, compiler, targets)


def _announce_program(sources: Sources, survey: Survey, report: Callable[[str], None]) -> None:
    """Or refuses what a program can't be built with."""
    path = next(path for path, unit in zip(sources.handwritten, survey.units, strict=True) if unit.has_host_code)
    found = f"{sources.origins[path]} has host code of its own"
    if sources.paths:
        hint = "build the specs as a package, and call that through its C API"
        raise Error(f"{found}, so it can't share a package with specs", hint)
    if saved := next((path for path in sources.handwritten if is_kernel_file(sources.files[path])), None):
        hint = "build that as a package, and call it through its C API"
        raise Error(f"{found}, so it can't share a package with Antares' {sources.origins[saved]}", hint)
    if survey.compiler.installed and survey.settings.os != this_os():
        message = f"{found}, and {survey.compiler.description} lays types out for {this_os().capitalize()} alone"
        raise Error(message, f"use --compiler embedded, or --os {this_os()}")
    if annotations_in(sources, survey):
        report(f"warning: {found}, so this is a program, and its annotations have no effect")
    elif not survey.has_main:
        report(f"{found}, so the library has its exports and no launchers")
