"""From staged sources to what is made of them: device code, a host project's description, and sim."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from aotpack.antares.files import is_kernel_file
from aotpack.errors import Error
from aotpack.packaging import staging
from aotpack.packaging.bundle import write_bundle
from aotpack.packaging.launches import check_launches
from aotpack.packaging.project import Project
from aotpack.packaging.sim import build_sim
from aotpack.packaging.sources import SourceOptions, Sources, check_function_names
from aotpack.targets import Target, select_targets
from aotpack.text import decode
from aotpack.toolchains.device import Compiler, compile_kernels
from aotpack.toolchains.host import OS, this_os

if TYPE_CHECKING:
    from aotpack.handwritten.annotations import Annotation
    from aotpack.handwritten.survey import Survey

_ANNOTATIONS = "host/annotations.cpp"
_ANY_TARGET = "gfx1031"


@dataclass(frozen=True)
class DeviceCode:
    sources: Sources
    stage: Path  # holds them
    os: OS
    defines: tuple[str, ...]
    targets: Sequence[Target]
    compiler: Compiler
    survey: "Survey | None"  # of the hand-written ones

    @property
    def is_program(self) -> bool:
        return self.survey is not None and self.survey.is_program

    def project(self, name: str) -> Project:
        """With no bundle yet."""
        sources = self.sources
        project = Project(name, self.os, sources.signatures, sources.paths, b"", self.defines, sources.include_dirs)
        if self.survey is None or self.survey.is_program:
            return project
        project = _with_annotations(replace(project, interface=self.survey.interface), sources, self.survey)
        return _with_antares_files(project, sources)

    def bundle(self, on_compiled: Callable[[Target], None] | None = None) -> bytes:
        if self.survey:
            from aotpack.handwritten.compiling import compile_device_code

            code = compile_device_code(self.survey, self._saved, self.targets, self.compiler, on_compiled)
        else:
            folders = self._include_dirs
            code = compile_kernels(
                self._saved, self.targets, self.os, self.compiler, folders, self.defines, on_compiled
            )
        check_launches(self.sources, code)
        return write_bundle(code)

    def sim(self, name: str, bundle: bytes) -> bytes:
        return build_sim(name, self._saved, bundle, self.os, self._include_dirs, self.defines, self.survey)

    @property
    def _saved(self) -> list[Path]:
        return [self.stage / path for path in self.sources.paths]

    @property
    def _include_dirs(self) -> list[Path]:
        return [self.stage / path for path in self.sources.include_dirs]


def read_device_code(
    sources: Sources,
    stage: Path,
    os: OS,
    options: SourceOptions,
    targets: Sequence[Target],
    compiler: Compiler,
    report: Callable[[str], None],
) -> DeviceCode:
    code = DeviceCode(sources, stage, os, options.defines, targets, compiler, None)
    if not sources.handwritten:
        return code
    from aotpack.toolchains.porting import spinlock_warnings

    found = survey_of(stage, sources.handwritten, sources.include_dirs, os, options, targets, compiler)
    for warning in found.warnings:
        report(staging.with_origins(warning, stage, sources))
    for path in (path for path in sources.files if path not in sources.paths):
        for warning in spinlock_warnings(str(sources.origins[path]), sources.files[path].decode("utf-8", "replace")):
            report(warning)

    if found.is_program:
        _announce_program(sources, found, report)
    elif not found.interface.kernels:
        first = sources.origins[sources.handwritten[0]]
        raise Error(
            f"{first} has no __global__ function, no host code and no `/* aotpack manifest` block",
            "a template counts once it's instantiated, as in `template __global__ void scale<float>(float*, int);`",
        )
    return replace(code, survey=found)


def _announce_program(sources: Sources, survey: "Survey", report: Callable[[str], None]) -> None:
    """Or refuses what a program can't be built with."""
    path = next(path for path, unit in zip(sources.handwritten, survey.units, strict=True) if unit.has_host_code)
    found = f"{sources.origins[path]} has host code of its own"
    if sources.paths:
        hint = "build the specs as a package, and call that through its C API"
        raise Error(f"{found}, so it can't share a package with specs", hint)
    if survey.compiler.installed and survey.settings.os != this_os():
        message = f"{found}, and {survey.compiler.description} lays types out for {this_os().capitalize()} alone"
        raise Error(message, f"use --compiler embedded, or --os {this_os()}")
    if _annotations(sources, survey):
        report(f"warning: {found}, so this is a program, and its annotations have no effect")
    elif not survey.has_main:
        report(f"{found}, so the library has its exports and no launchers")


def survey_of(
    folder: Path,
    paths: Sequence[str],
    include_dirs: Sequence[str],
    os: OS,
    options: SourceOptions,
    targets: Sequence[Target],
    compiler: Compiler,
) -> "Survey":
    """Of hand-written sources in a package's folder, which the paths and the include folders are relative to."""
    from aotpack.handwritten.survey import survey
    from aotpack.handwritten.units import DEFAULT_STANDARD, Settings

    root, std = folder.resolve(), options.std or DEFAULT_STANDARD
    settings = Settings(os, root, tuple(root / p for p in include_dirs), options.defines, std, options.device_flags)
    target = min(targets or select_targets(_ANY_TARGET), key=lambda target: target.vendor != "amd")
    return survey([root / path for path in paths], settings, target, compiler)


def _annotations(sources: Sources, survey: "Survey") -> "list[Annotation]":
    kernels = survey.interface.kernels
    paths = dict.fromkeys([*sources.handwritten, *(kernel.file for kernel in kernels if kernel.file in sources.files)])
    if not any(b"aotpack" in sources.files[path] for path in paths):
        return []
    from aotpack.handwritten.annotations import read_annotations

    return [
        annotation
        for path in paths
        for annotation in read_annotations(
            decode(sources.files[path], path), sources.origins[path], [each for each in kernels if each.file == path]
        )
    ]


def _with_annotations(project: Project, sources: Sources, survey: "Survey") -> Project:
    if not (annotations := _annotations(sources, survey)):
        return project
    from aotpack.handwritten.constants import constant_in
    from aotpack.handwritten.host_section import host_source

    text, signatures = host_source(annotations, functools.partial(constant_in, survey))
    check_function_names(
        [*sources.signatures, *([signature] for signature in signatures)],
        [*(sources.origins[path] for path in sources.paths), *(each.span.source.path for each in annotations)],
    )
    return replace(
        project,
        signatures=(*project.signatures, signatures),
        sources=(*project.sources, _ANNOTATIONS),
        host_sources={_ANNOTATIONS: text.encode()},
    )


def _with_antares_files(project: Project, sources: Sources) -> Project:
    assert project.interface is not None
    kernels, origins = project.interface.kernels, dict(sources.origins)
    for unit, path in enumerate(sources.handwritten):
        if not is_kernel_file(sources.files[path]):
            continue
        from aotpack.handwritten.antares import host_source

        text, signature = host_source(sources.files[path], origins[path], [k for k in kernels if k.unit == unit])
        place = f"host/antares{unit}.cpp"
        origins[place] = origins[path]
        project = replace(
            project,
            signatures=(*project.signatures, (signature,)),
            sources=(*project.sources, place),
            host_sources={**project.host_sources, place: text.encode()},
        )
        check_function_names(project.signatures, [origins.get(str(each), Path(each)) for each in project.sources])
    return project
