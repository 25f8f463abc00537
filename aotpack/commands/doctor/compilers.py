"""Checks the compilers for kernels, and those for the host project."""

import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from aotpack.commands.doctor.finding import Finding
from aotpack.errors import BuildError
from aotpack.system import cache, process
from aotpack.targets import Target, all_targets, select_targets
from aotpack.toolchains import embedded, hipcc
from aotpack.toolchains.device import choose_compiler

_REINSTALL = "pip install --force-reinstall aotpack"
_MINGW = "g++" if sys.platform == "win32" else "x86_64-w64-mingw32-g++"
_LINES_OF_A_FAILURE = 4


def check_device_compilers() -> Iterator[Finding]:
    yield _embedded("clang", "builds every target")
    programs = hipcc.find_programs()
    yield from map(_installed, programs)
    if programs:
        chosen = choose_compiler("auto", select_targets(()))
        yield Finding("note", f"a build for the default targets uses {chosen.description}")
    else:
        yield Finding("note", "no hipcc or amdclang++ is installed, and none is needed")


def check_host_compilers() -> Iterator[Finding]:
    yield _embedded("lld", "links for Windows and Linux in `aotpack build`")
    tools = {_MINGW: "the Makefile of a Windows package", "cmake": "CMakeLists.txt"}
    if sys.platform == "win32":
        tools |= {"cl": "Makefile.msvc"}
    else:
        tools |= {"g++": "the Makefile of a Linux package", "make": "either Makefile"}
    for name, use in tools.items():
        yield _optional_tool(name, use)


def _brief(failure: str) -> str:
    return "\n".join(failure.splitlines()[:_LINES_OF_A_FAILURE])


def _embedded(tool: str, use: str) -> Finding:
    try:
        with cache.scratch_folder() as folder:
            failure = f"the embedded {tool} doesn't run"
            said = embedded.run("ld.lld" if tool == "lld" else "clang", "--version", folder=folder, failure=failure)
    except BuildError as problem:
        return Finding("error", _brief(problem.message), _REINSTALL)
    return Finding("ok", f"embedded {tool} {_version(said)}: {use}")


def _version(said: str) -> str:
    number = re.search(r"(?<![\w-])\d+(\.\d+)*\b", said)
    return number[0] if number else "of an unknown version"


def _installed(program: Path) -> Finding:
    found = hipcc.probe(program, insist=True)
    if isinstance(found, str):
        return Finding("warning", f"{program}: {_brief(found)}", "repair or remove it; builds pass over it meanwhile")
    beyond = [target for target in all_targets() if target.vendor == "amd" and not found.can_build(target)]
    if not beyond:
        return Finding("ok", f"{program} (clang {found.clang_major}): builds every AMD target")
    return Finding(
        "warning",
        f"{program} (clang {found.clang_major}) is too old for {', '.join(_by_family(beyond))}",
        "install a newer ROCm if you need --compiler hipcc; otherwise the embedded compiler builds those",
    )


def _by_family(targets: Sequence[Target]) -> list[str]:
    whole = {t.family for t in targets} - {t.family for t in all_targets() if t not in targets}
    return list(dict.fromkeys(t.family if t.family in whole else t.name for t in targets))


def _optional_tool(name: str, use: str) -> Finding:
    if not (path := shutil.which(name)):
        return Finding("note", f"no {name} on PATH: only {use} needs it")
    try:
        with cache.scratch_folder() as folder:
            said = process.run([Path(path).absolute(), *["--version"] * (name != "cl")], folder, "it doesn't run")
    except BuildError as problem:
        return Finding("warning", f"{path}: {_brief(problem.message)}", f"install it again, if you use {use}")
    return Finding("ok", f"{path} {_version(said)}: for {use}")
