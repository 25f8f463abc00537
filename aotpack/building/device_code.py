"""From the sources in a workshop to device code, sim, and the descriptions of a project and a package."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from aotpack.binaries.bundle import write_bundle
from aotpack.building.sources import SourceOptions, Sources
from aotpack.interface.manifest import is_unedited
from aotpack.interface.package import Handwritten, Package
from aotpack.project.layout import Project
from aotpack.sim import build_sim
from aotpack.targets import Target
from aotpack.targets.systems import OS
from aotpack.toolchains.device import Compiler, compile_kernels

if TYPE_CHECKING:
    from aotpack.handwritten.survey import Survey


@dataclass(frozen=True)
class DeviceCode:
    sources: Sources
    folder: Path  # holds them
    os: OS
    defines: tuple[str, ...]
    targets: Sequence[Target]
    compiler: Compiler
    survey: "Survey | None"  # of the hand-written ones

    @property
    def program(self) -> "Survey | None":
        """The survey, where the sources have host code of their own."""
        return self.survey if self.survey and self.survey.is_program else None

    def project(self, name: str) -> Project:
        """With no bundle yet."""
        sources = self.sources
        project = Project(name, self.os, sources.signatures, sources.paths, b"", self.defines, sources.include_dirs)
        if self.survey is None or self.survey.is_program:
            return project
        from aotpack.building.host_sections import with_handwritten

        return with_handwritten(project, sources, self.survey)

    def package(self, out: Path, project: Project, plugins: tuple[str, ...]) -> Package:
        sources, handwritten = self.sources, None
        if survey := self.survey:
            builds = "exe" if survey.has_main else "library" if survey.is_program else "kernels"
            std, flags = survey.settings.std, survey.settings.device_flags
            handwritten = Handwritten(sources.handwritten, std, flags, survey.interface, builds)
        return Package(
            folder=out,
            name=project.name,
            os=self.os,
            signatures=project.functions,
            targets=tuple(self.targets),
            compiler=self.compiler.name,
            sources=sources.paths,
            include_dirs=sources.include_dirs,
            defines=self.defines,
            plugins=plugins,
            handwritten=handwritten,
        )

    def bundle(self, on_compiled: Callable[[Target], None] | None = None) -> bytes:
        if self.survey:
            from aotpack.handwritten.compiling import compile_device_code

            code = compile_device_code(self.survey, self._saved, self.targets, self.compiler, on_compiled)
        else:
            folders = self._include_dirs
            code = compile_kernels(
                self._saved, self.targets, self.os, self.compiler, folders, self.defines, on_compiled
            )
        if code and any(self.defines or not is_unedited(self.sources.files[path]) for path in self.sources.paths):
            from aotpack.building.launches import check_launches

            by_target = {target: code[target.name] for target in self.targets}
            check_launches(self.sources, self.folder, self.os, self.defines, by_target)
        return write_bundle(code)

    def sim(self, name: str, bundle: bytes) -> bytes:
        return build_sim(name, self._saved, bundle, self.os, self._include_dirs, self.defines, self.survey)

    @property
    def _saved(self) -> list[Path]:
        return [self.folder / path for path in self.sources.paths]

    @property
    def _include_dirs(self) -> list[Path]:
        return [self.folder / path for path in self.sources.include_dirs]


def read_device_code(
    sources: Sources,
    folder: Path,
    os: OS,
    options: SourceOptions,
    targets: Sequence[Target],
    compiler: Compiler,
    report: Callable[[str], None],
) -> DeviceCode:
    survey = None
    if sources.handwritten:
        from aotpack.building.surveying import survey_sources

        survey = survey_sources(sources, folder, os, options, targets, compiler, report)
    return DeviceCode(sources, folder, os, options.defines, targets, compiler, survey)
