"""The host project: the runtime's sources, the few files that are particular to a package, and its build files."""

import functools
import re
import struct
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from aotpack.errors import Error
from aotpack.interface.dtypes import DType
from aotpack.interface.signature import Signature
from aotpack.project import c_api
from aotpack.system.resources import data_folder
from aotpack.targets import all_targets
from aotpack.targets.systems import OS, exe_name, library_name
from aotpack.text.templating import Templates
from aotpack.version import __version__

if TYPE_CHECKING:
    from aotpack.interface.kernels import Interface

_CORE = ("base", "os", "driver", "calls")
CORE_SOURCES = tuple(f"{folder}/*.cpp" for folder in _CORE)
_CORE_HEADERS = ("*.h", *(f"{folder}/*.h" for folder in _CORE))
_GENERATED_SHARED = ("host/functions.cpp",)
_GENERATED_FOR_EXE = ("host/main.cpp",)
_GENERATED_FOR_LIBRARY = ("host/bundle.cpp", "host/library.cpp")
BUILD_FILES = ("Makefile", "Makefile.msvc", "CMakeLists.txt")

_DEFINE = re.compile(r"([A-Za-z_]\w*(?:\([\w, .]*\))?)(?:=([^\r\n]*(?<!\\)))?", re.ASCII)


@dataclass(frozen=True)
class Project:
    name: str
    os: OS
    signatures: Sequence[Sequence[Signature]]  # by source
    sources: Sequence[str | Path]  # relative to the project's folder
    bundle: bytes
    defines: Sequence[str] = ()  # NAME or NAME=VALUE
    include_dirs: Sequence[str | Path] = ()  # absolute, or relative to the project's folder
    interface: "Interface | None" = None  # of its hand-written code
    host_sources: Mapping[str, bytes] = field(default_factory=dict)  # those of `sources` that annotations became

    @property
    def functions(self) -> tuple[Signature, ...]:
        return tuple(signature for signatures in self.signatures for signature in signatures)


def project_files(project: Project) -> dict[str, bytes]:
    """Every file but kernels.bin, manifest.json and the sources, by its path in the project's folder."""
    values = _template_values(project)
    generated = (*_GENERATED_SHARED, *_GENERATED_FOR_EXE, *_generated_for_library(project), *BUILD_FILES)
    templates = {f"{project.name}.h": "header.h", **{path: path for path in generated}}
    if project.include_dirs:
        templates["host/includes.rsp"] = "host/includes.rsp"
    files = {path: _TEMPLATES.render(name, **values) for path, name in templates.items()}
    root = data_folder("runtime").parent
    runtime = runtime_files(*_CORE_HEADERS, *CORE_SOURCES, "exe/*", *_for_kernels(project, "launchers/*"))
    return {**files, **project.host_sources, **{path: (root / path).read_bytes() for path in runtime}}


def exe_sources(project: Project) -> list[str]:
    """Only host/functions.cpp needs an include folder, the project's. The runtime must not get that one, where
    NAME.h could hide a C header."""
    return [*shared_sources(project), *_exe_only_sources()]


def library_sources(project: Project) -> list[str]:
    """As `exe_sources`, and most of them are the same."""
    return [*shared_sources(project), *_library_only_sources(project)]


def shared_sources(project: Project) -> list[str]:
    """What any binary that calls the package's functions needs."""
    launching = _for_kernels(project, "launchers/launch.cpp", "launchers/grid_call.cpp")
    return [*_GENERATED_SHARED, *runtime_files(*CORE_SOURCES, *launching)]


def _library_only_sources(project: Project) -> list[str]:
    return [*_generated_for_library(project), *_for_kernels(project, "runtime/launchers/api.cpp")]


def _generated_for_library(project: Project) -> list[str]:
    return [*_GENERATED_FOR_LIBRARY, *_for_kernels(project, "host/kernels.cpp")]


def _for_kernels(project: Project, *paths: str) -> tuple[str, ...]:
    return () if project.interface is None else paths


def _exe_only_sources() -> list[str]:
    return [*_GENERATED_FOR_EXE, *runtime_files("exe/*.cpp")]


def runtime_files(*patterns: str) -> list[str]:
    runtime = data_folder("runtime")
    paths = (path for pattern in patterns for path in runtime.glob(pattern))
    return sorted(path.relative_to(runtime.parent).as_posix() for path in paths)


def _template_values(project: Project) -> dict[str, object]:
    name = project.name
    return {
        "name": name,
        "os": project.os,
        "version": __version__,
        "exe": exe_name(project.os),
        "library": library_name(name, project.os),
        "functions": c_api.describe_functions(name, project.signatures),
        "declaration": functools.partial(c_api.declaration, name),
        "context": f"{name}_context_t* context",
        "tensor": f"{name}_tensor_t",
        "error": f"{name}_error_t* error",
        "dtypes": list(DType),
        "integrated_targets": [target.name for target in all_targets() if target.integrated],
        "sources": [_quotable(source) for source in project.sources],
        "host_sources": list(project.host_sources),  # which -D isn't meant for
        "include_dirs": [_quotable(folder) for folder in project.include_dirs],
        "defines": [_split_define(define) for define in project.defines],
        "headers": runtime_files(*_CORE_HEADERS, "exe/*.h", *_for_kernels(project, "launchers/*.h")),
        "shared_sources": shared_sources(project),
        "exe_sources": _exe_only_sources(),
        "library_sources": _library_only_sources(project),
        "bundle_words": _words(project.bundle),
        "bundle_size": len(project.bundle),
        "bundle_crc": zlib.crc32(project.bundle),
        **_kernel_values(project),
    }


def _kernel_values(project: Project) -> dict[str, object]:
    if project.interface is None:
        if not project.functions:
            raise Error("the sources hold no function")
        return {"kernel_api": None, "kernel_declarations": []}
    from aotpack.interface.kernel_names import declaration
    from aotpack.project.kernel_api import KernelApi

    return {
        "kernel_api": KernelApi(project.name, project.interface, (each.name for each in project.functions)),
        "kernel_declarations": list(map(declaration, project.interface.kernels)),
    }


def _words(data: bytes) -> str:
    per_line = 8
    padded = data + bytes(-len(data) % (8 * per_line))
    line = "%#x," * per_line
    return "\n".join(line % words for words in struct.iter_unpack(f"<{per_line}Q", padded)).replace("0x0,", "0,")


def _quotable(path: str | Path) -> str:
    """The path as it stands between double quotes in an #include or a response file, which share no escapes."""
    text = Path(path).as_posix()
    if bad := re.search(r'["\\\x00-\x1f\ud800-\udfff]', text):
        raise Error(f"the path {text!r} has the character {bad[0]!r}, which build files can't quote", "rename it")
    return text


def _split_define(define: str) -> tuple[str, str]:
    parts = _DEFINE.fullmatch(define)
    if parts is None:
        raise Error(f"{define!r} is not a macro definition", "write -D NAME or -D NAME=VALUE, on one line")
    return parts[1], "1" if parts[2] is None else parts[2]


def _nmake_path(path: str) -> str:
    return path if re.fullmatch(r"[\w./-]+", path) else '"' + path.replace("$", "$$").replace("#", "^#") + '"'


def _cmake_path(path: str) -> str:
    folder = "" if Path(path).is_absolute() else "${CMAKE_CURRENT_SOURCE_DIR}/"
    return '"' + folder + re.sub(r"[$;]", r"\\\g<0>", path) + '"'


_TEMPLATES = Templates(
    "project",
    cmake_path=_cmake_path,
    default_text=c_api.default_text,
    enumerator=c_api.enumerator,
    nmake_path=_nmake_path,
)
