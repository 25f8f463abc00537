"""Does what the host project's Makefile would, with the embedded compiler."""

from collections.abc import Sequence
from pathlib import Path

from aotpack.binaries.executables import Binary
from aotpack.project.files import CORE_SOURCES, Project, exe_sources, library_sources, runtime_files
from aotpack.system.process import in_parallel
from aotpack.system.resources import data_folder
from aotpack.targets.systems import OS, exe_name, library_name
from aotpack.toolchains import host, system_libraries
from aotpack.toolchains.audit import audit_imports

_READS_THE_SOURCES = "host/functions.cpp"


def product_names(name: str, os: OS) -> set[str]:
    """What the project's build files may make. Makefile.msvc builds for Windows whatever the package's OS."""
    names = {exe_name(os), library_name(name, os)}
    return names | {exe_name("windows"), library_name(name, "windows"), f"{name}.lib"}


def compile_runtime(os: OS) -> None:
    """Fills the cache with the objects that are alike in every package, which needn't wait for the kernels."""
    root = data_folder("runtime").parent
    host.compile_objects([host.Unit(root / path) for path in runtime_files(*CORE_SOURCES, "exe/*.cpp")], os)


def compile_sources(project: Project, folder: Path, paths: Sequence[str]) -> list[Path]:
    """An object for each of these files of the project, which `folder` holds."""
    include_dirs = (folder, *(folder / path for path in project.include_dirs))
    units = [host.Unit(folder / path, include_dirs if path == _READS_THE_SOURCES else ()) for path in paths]
    return host.compile_objects(units, project.os)


def link_binaries(project: Project, folder: Path, file_names: Sequence[str]) -> dict[str, bytes]:
    """The exe or the library or both, by their names. `folder` holds the project's files."""
    os, exe = project.os, exe_name(project.os)
    sources = {name: exe_sources(project) if name == exe else library_sources(project) for name in file_names}
    paths = list(dict.fromkeys(path for paths in sources.values() for path in paths))
    objects = dict(zip(paths, compile_sources(project, folder, paths), strict=True))

    def link(file_name: str) -> bytes:
        needed = [objects[path] for path in sources[file_name]]
        return host.link_exe(needed, os) if file_name == exe else host.link_library(needed, os, file_name)

    return dict(zip(file_names, in_parallel(link, file_names), strict=True))


def link_project(project: Project, folder: Path) -> dict[str, bytes]:
    """The exe, the library, and on Windows its import library."""
    os = project.os
    exe, library = exe_name(os), library_name(project.name, os)
    binaries = link_binaries(project, folder, (exe, library))
    audit_imports(binaries[exe], exe)
    return binaries | import_library_for(project.name, audit_imports(binaries[library], library))


def import_library_for(name: str, binary: Binary) -> dict[str, bytes]:
    """By its file's name. Only a DLL has one."""
    if binary.os != "windows" or not binary.is_library:
        return {}
    quoted = (f'"{export}"' for export in binary.exports)  # or one named DATA would be a keyword
    definitions = "\n".join([f'LIBRARY "{library_name(name, binary.os)}"', "EXPORTS", *quoted, ""])
    return {f"{name}.lib": system_libraries.import_library(definitions).read_bytes()}
