"""Whole programs: sources with host code of their own, linked with our HIP and CUDA host API and a C++ library."""

from collections.abc import Callable, Sequence
from pathlib import Path

from aotpack.handwritten import units
from aotpack.handwritten.survey import Survey
from aotpack.programs import libraries, linking, project, wave_sizes
from aotpack.project.linking import import_library_for
from aotpack.system.cache import cached, cached_folder, digest
from aotpack.system.parallel import in_parallel
from aotpack.system.resources import data_folder
from aotpack.targets import Target
from aotpack.targets.systems import exe_name, library_name
from aotpack.toolchains import embedded, host
from aotpack.toolchains.audit import audit_imports
from aotpack.toolchains.device import EMBEDDED

_HOST_FLAGS = ("-w", "-ffunction-sections", "-fdata-sections", "-fvisibility-inlines-hidden", "-fno-ident")
_LINES = ("-gline-tables-only", "-fdebug-compilation-dir=.")  # for a refusal; the linker drops them


def program_files(name: str, survey: Survey, targets: Sequence[Target], sim: bool) -> dict[str, bytes]:
    """What stands in the place of a host project."""
    has_import_library = survey.settings.os == "windows" and not survey.has_main
    products = [_file_name(name, survey), *[f"{name}.lib"] * has_import_library]
    return {"Makefile": project.makefile(name, survey, targets, sim, products)}


def link_program(name: str, survey: Survey, bundle: bytes, report: Callable[[str], None]) -> dict[str, bytes]:
    """The exe, or the library and on Windows its import library."""
    os, file_name = survey.settings.os, _file_name(name, survey)
    objects = in_parallel(lambda index: _host_object(survey, index), range(len(survey.units)))
    objects.append(_table_object(name, survey, bundle))
    report(f"linking {file_name}")
    linked = linking.link(objects, os, file_name, survey.has_main, report)
    return {file_name: linked} | import_library_for(name, audit_imports(linked, file_name, libraries.more_imports(os)))


def _file_name(name: str, survey: Survey) -> str:
    return exe_name(survey.settings.os) if survey.has_main else library_name(name, survey.settings.os)


def _host_object(survey: Survey, index: int) -> Path:
    unit, settings = survey.units[index], survey.settings
    flags = [*_HOST_FLAGS, f"-cuid={project.unit_id(index)}", *["-fPIC"] * (settings.os == "linux")]
    targets = survey.by_wave_size
    sizes = sorted(targets) if unit.dialect == "hip" and not unit.is_c else [32]

    def make(scratch: Path) -> bytes:
        if len(sizes) == 1:
            return units.compile_for_host(unit, settings, sizes[0], *flags, "-c")[0]
        narrow, wide = (units.host_ir(unit, settings, targets[size], EMBEDDED, *flags, *_LINES).ir for size in sizes)
        ir = wave_sizes.merged(narrow, wide, unit.path.name)
        (scratch / "unit.ll").write_text(ir, encoding="utf-8", errors="surrogateescape")
        words = [f"--target={host.TRIPLES[settings.os]}", "--no-default-config", "-O2", *flags, "-c", "unit.ll"]
        failure = f"{unit.path.name} can't be compiled for the host"
        embedded.run("clang", *words, "-o", "unit.o", folder=scratch, failure=failure)
        return (scratch / "unit.o").read_bytes()

    return cached(
        digest("program object", units.fingerprint([unit.path], settings, EMBEDDED), str(sizes), *flags), make
    )


def _table_object(name: str, survey: Survey, bundle: bytes) -> Path:
    folder = cached_folder({"program.cpp": project.table_source(name, survey, bundle), "kernels.bin": bundle})
    unit = host.Unit(folder / "program.cpp", (data_folder("runtime"), folder))
    return host.compile_objects([unit], survey.settings.os)[0]
