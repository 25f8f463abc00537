"""Whole programs: sources with host code of their own, linked with our HIP and CUDA host API and a C++ library."""

from collections.abc import Callable, Sequence
from pathlib import Path

from aotpack.handwritten import units
from aotpack.handwritten.survey import Survey
from aotpack.packaging.binaries import audit_imports
from aotpack.programs import libraries, linking, project
from aotpack.resources import data_folder
from aotpack.targets import Target
from aotpack.toolchains import host, system_libraries
from aotpack.toolchains.cache import cached, cached_folder, digest
from aotpack.toolchains.device import EMBEDDED
from aotpack.toolchains.process import in_parallel

_HOST_FLAGS = ("-O2", "-w", "-ffunction-sections", "-fdata-sections", "-fvisibility-inlines-hidden", "-fno-ident")


def build_program(
    name: str, survey: Survey, stage: Path, bundle: bytes, targets: Sequence[Target], report: Callable[[str], None]
) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """The project's files and its binaries, by their paths in the output folder."""
    os = survey.settings.os
    file_name = host.exe_name(os) if survey.has_main else host.library_name(name, os)
    objects = in_parallel(lambda index: _host_object(survey, index), range(len(survey.units)))
    objects.append(_table_object(name, survey, bundle))
    report(f"linking {file_name}")
    binaries = {file_name: linking.link(objects, os, file_name, survey.has_main, report)}
    exports = audit_imports(binaries[file_name], file_name, libraries.more_imports(os)).exports
    if os == "windows" and not survey.has_main:
        quoted = (f'"{export}"' for export in exports)  # or one named DATA would be a keyword
        definitions = "\n".join([f'LIBRARY "{file_name}"', "EXPORTS", *quoted, ""])
        binaries[f"{name}.lib"] = system_libraries.import_library(definitions).read_bytes()
    return {"Makefile": project.makefile(name, survey, targets, list(binaries)).encode()}, binaries


def _host_object(survey: Survey, index: int) -> Path:
    unit, settings = survey.units[index], survey.settings
    flags = [*_HOST_FLAGS, f"-cuid={project.unit_id(index)}", *["-fPIC"] * (settings.os == "linux")]
    key = digest("program object", units.fingerprint([unit.path], settings, EMBEDDED), *flags)
    return cached(key, lambda _: units.compile_for_host(unit, settings, *flags, "-c"))


def _table_object(name: str, survey: Survey, bundle: bytes) -> Path:
    folder = cached_folder({"program.cpp": project.table_source(name, survey, bundle).encode(), "kernels.bin": bundle})
    unit = host.Unit(folder / "program.cpp", (data_folder("runtime"), folder))
    return host.compile_objects([unit], survey.settings.os)[0]
