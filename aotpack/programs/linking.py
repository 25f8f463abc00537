"""Links a program, and builds more of the libraries for as long as the linker asks for what they may have."""

import re
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from aotpack.errors import BuildError
from aotpack.programs import libraries
from aotpack.programs.libraries import Part
from aotpack.programs.project import unit_symbol
from aotpack.project.runtime import CORE, runtime_sources
from aotpack.system.resources import data_folder
from aotpack.targets.systems import OS
from aotpack.toolchains import host

_UNDEFINED = re.compile(r"error: undefined (?:hidden |protected )?symbol: (.+)")
# MinGW lists a function that it replaces, such as lgamma, as data. Imported automatically, it would crash the program.
_FLAGS: dict[OS, tuple[str, ...]] = {
    "windows": ("-opt:safeicf", "-errorlimit:0", "-auto-import:no", "-alternatename:__image_base__=__ImageBase"),
    "linux": ("--error-limit=0",),
}
# A DLL with no dllexport exports all that isn't hidden, and libunwind's assembly can't hide these.
_UNWINDER_SYMBOLS = ("unw_getcontext", "__unw_getcontext", "__libunwind_Registers_x86_64_jumpto")


def link(objects: Sequence[Path], os: OS, file_name: str, is_exe: bool, report: Callable[[str], None]) -> bytes:
    said, lock = set[str](), threading.Lock()

    def progress(part: Part) -> None:
        with lock:
            if part.name not in said:
                said.add(part.name)
                report(f"building the C++ library for {os.capitalize()}, once: {part.name}")

    glue = [*_UNWINDER_SYMBOLS, *(unit_symbol("cuid", index) for index in range(len(objects)))]
    parts = libraries.basic_parts(os, is_exe)
    loader = host.compile_objects([host.Unit(path) for path in runtime_sources(CORE, os)], os)
    inputs = [*objects, *loader, *libraries.build_parts(parts, os, progress), *libraries.system_parts(os)]
    while True:
        try:
            return _link(inputs, os, file_name, is_exe, glue)
        except BuildError as problem:
            missing = _UNDEFINED.findall(problem.message)
            more = dict.fromkeys(filter(None, (libraries.part_for(symbol, os, parts) for symbol in missing)))
            if not more:
                raise _explained(problem, missing, file_name) from None
            parts += more
            inputs += libraries.build_parts(list(more), os, progress)


def _link(inputs: Sequence[Path], os: OS, file_name: str, is_exe: bool, glue: Sequence[str]) -> bytes:
    hidden = data_folder("runtime") / "programs/startup/hidden.map"
    if os == "windows":
        shared = ["-dll", "-entry:DllMainCRTStartup", f"-exclude-symbols:{','.join(glue)}"]
    else:
        shared = ["-shared", "-Bsymbolic", "-z", "nodelete", f"--soname={file_name}", "--version-script", str(hidden)]
    return host.link(inputs, os, file_name, [*_FLAGS[os], *(host.EXE_FLAGS[os] if is_exe else shared)], [hidden])


def _explained(problem: BuildError, missing: Sequence[str], file_name: str) -> BuildError:
    if not missing:
        return problem
    names = "\n".join(f"  {symbol}" for symbol in missing)
    return BuildError(
        f"{file_name} doesn't link: no source defines\n{names}",
        "name all of the program's sources in one command; only the C, C++ and system libraries are linked",
    )
