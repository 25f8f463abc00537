"""Finds and runs an installed ROCm compiler: hipcc, or the clang behind it."""

import importlib.util
import json
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from aotpack.errors import BuildError
from aotpack.system import process
from aotpack.system.cache import cached, digest
from aotpack.targets import Target

_WHEELS = ("_rocm_sdk_devel", "_rocm_sdk_core")
_STANDARD_ROOTS = () if sys.platform == "win32" else (Path("/opt/rocm"),)
_PROGRAM_FOLDERS = ("bin", "llvm/bin", "lib/llvm/bin")
_SUFFIXES = (".exe", ".bin.exe", ".bat") if sys.platform == "win32" else ("",)
# Before this, clang's version 5 was a draft that runtimes don't load.
_FIRST_CLANG_WITH_VERSION_5 = 17
_FAILURE_STANDS = 24 * 60 * 60
_PROBE_TARGET = "gfx1030"
_PROBE_SOURCE = 'extern "C" __attribute__((global)) void probe(int* out) { *out = 1; }\n'


@dataclass(frozen=True)
class Hipcc:
    program: Path
    clang_major: int
    processors: frozenset[str]
    identity: str  # for cache keys

    @property
    def description(self) -> str:
        return f"{_tool_name(self.program)} (clang {self.clang_major})"

    @property
    def code_object_version(self) -> int:
        return 5 if self.clang_major >= _FIRST_CLANG_WITH_VERSION_5 else 4

    def can_build(self, target: Target) -> bool:
        return target.processor in self.processors and target.oldest_clang <= self.clang_major


def find_programs() -> list[Path]:
    """Candidates, best first: on PATH, under HIP_PATH and ROCM_PATH, in ROCm's wheels, and where ROCm installs."""
    on_path = [Path(folder) for folder in os.get_exec_path() if Path(folder).is_absolute()]
    found = [program for name in ("hipcc", "amdclang++") for program in _programs(on_path, name)]
    for root in _roots():
        folders = [root / folder for folder in _PROGRAM_FOLDERS]
        found += [program for name in ("hipcc", "amdclang++", "clang++") for program in _programs(folders, name)]
    first_by_file = {program.resolve(): program for program in reversed(found)}
    return [program for program in dict.fromkeys(found) if program in first_by_file.values()]


def probe(program: Path, insist: bool) -> Hipcc | str:
    """What a compiler can do, or why it's no use.

    Success is cached until the compiler's files change. A failure may be mended elsewhere, so it stands for only a
    day, and not at all if we `insist`.
    """
    started = time.time()

    def ask(key: str) -> dict[str, str]:
        def make(scratch: Path) -> bytes:
            return json.dumps({**_try_out(program, scratch), "time": str(started)}).encode()

        path = cached(key, make)
        answer: dict[str, str] = json.loads(path.read_bytes())
        if "problem" in answer and started - float(answer["time"]) > (0 if insist else _FAILURE_STANDS):
            shutil.rmtree(path.parent, ignore_errors=True)
            answer = json.loads(cached(key, make).read_bytes())
        return answer

    key = digest("hipcc probe", str(program), _stamp(program.parent), os.environ.get("HIP_CLANG_PATH", ""))
    answer = ask(key)
    # hipcc is only a wrapper: the clang that it calls may be upgraded without it.
    if "clang_folder" in answer and (stamp := _stamp(Path(answer["clang_folder"]))) != answer["stamp"]:
        answer = ask(digest(key, stamp))
    if "problem" in answer:
        return answer["problem"]
    identity = digest(key, answer["stamp"])
    return Hipcc(program, int(answer["clang_major"]), frozenset(answer["processors"].split()), identity)


def compile_unit(
    program: Path, target: str, flags: Sequence[str], include_dirs: Sequence[Path], folder: Path, failure: str
) -> bytes:
    """Compiles `folder`/unit.hip, which needs neither ROCm's headers nor its device libraries."""
    return compile_with_sdk(program, target, ["-nogpuinc", "-nogpulib", *flags], include_dirs, folder, failure)[0]


def compile_with_sdk(
    program: Path, target: str, flags: Sequence[str], include_dirs: Sequence[Path], folder: Path, failure: str
) -> tuple[bytes, str]:
    """The output and the warnings. hipcc pastes its arguments into a shell command, so no path is among them."""
    if _tool_name(program) == "hipcc" and (odd := [flag for flag in flags if re.search(r"[^\w=+,.:/-]", flag)]):
        raise BuildError(f"hipcc would give {odd[0]!r} to a shell", "use -D or -I for it, or --compiler embedded")
    words = ["--genco"] if _tool_name(program) == "hipcc" else ["--cuda-device-only"]
    words += [f"--offload-arch={target}", "--no-gpu-bundle-output", *flags, "unit.hip", "-o", "unit.bin"]
    environment = {**_environment(program), "CPATH": os.pathsep.join(map(str, include_dirs))}
    output = process.run([program, *words], folder, failure, environment)
    if not (folder / "unit.bin").is_file():
        raise BuildError(f"{failure}: {program} reported success, but wrote nothing\n{output}".rstrip())
    return (folder / "unit.bin").read_bytes(), output


def _roots() -> Iterator[Path]:
    for variable in ("HIP_PATH", "ROCM_PATH"):
        if value := os.environ.get(variable, "").strip('"'):
            yield Path(value).absolute()
    for wheel in _WHEELS:
        if spec := importlib.util.find_spec(wheel):
            yield from map(Path, spec.submodule_search_locations or ())
    yield from _STANDARD_ROOTS


def _programs(folders: Sequence[Path], name: str) -> list[Path]:
    paths = (folder / f"{name}{suffix}" for folder in folders for suffix in _SUFFIXES)
    return [path for path in paths if os.access(path, os.X_OK) and path.is_file()]


def _tool_name(program: Path) -> str:
    return program.name.partition(".")[0]


def _environment(program: Path) -> dict[str, str]:
    """Left alone, hipcc prefers nvcc. HIP_PATH and ROCM_PATH are passed on only to the hipcc that they lead to."""
    roots = {name: os.environ.get(name, "").strip('"') for name in ("HIP_PATH", "ROCM_PATH")}
    own = {name: root for name, root in roots.items() if root and Path(root, "bin") == program.parent}
    return {"HIP_PLATFORM": "amd", **own}


def _stamp(folder: Path) -> str:
    """Changes when a compiler or linker in the folder is installed, replaced or removed."""
    try:
        names = sorted(
            entry.name for entry in os.scandir(folder) if re.match(r"hipcc|(amd)?clang|(ld\.)?lld", entry.name)
        )
        files = {name: (folder / name).stat() for name in names if (folder / name).exists()}
    except OSError:
        return ""
    return digest(*(f"{name} {status.st_size} {status.st_mtime_ns}" for name, status in files.items()))


def _try_out(program: Path, scratch: Path) -> dict[str, str]:
    (scratch / "unit.hip").write_text(_PROBE_SOURCE, encoding="ascii")
    failure = "it can't compile a trivial kernel"
    try:
        # With no target named, hipcc would look for a local GPU.
        words = (f"--offload-arch={_PROBE_TARGET}", "--target=amdgcn-amd-amdhsa", "-nogpulib", "--print-supported-cpus")
        listing = process.run([program, *words], scratch, "it doesn't run", _environment(program))
        version, clang_folder = re.search(r"clang version (\d+)", listing), re.search(r"InstalledDir: (.+)", listing)
        if not version or not clang_folder:
            return {"problem": f"it isn't based on clang: it printed {listing[:80]!r}"}
        answer = {"clang_folder": clang_folder[1], "stamp": _stamp(Path(clang_folder[1]))}
    except BuildError as problem:
        return {"problem": problem.message}
    try:
        compile_unit(program, _PROBE_TARGET, (), (), scratch, failure)
    except BuildError as problem:
        return {**answer, "problem": problem.message}
    return {**answer, "clang_major": version[1], "processors": " ".join(re.findall(r"^\s+(gfx\w+)$", listing, re.M))}
