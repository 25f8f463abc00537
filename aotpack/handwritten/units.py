"""Runs the compiler's front end on one hand-written file, which gives LLVM IR as text."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from aotpack.errors import BuildError
from aotpack.system.cache import digest, scratch_folder
from aotpack.targets import Target
from aotpack.targets.systems import OS
from aotpack.toolchains import embedded, headers, hipcc, includes, porting
from aotpack.toolchains.device import CONTRACTION, PTX_FEATURE, Compiler, in_users_terms, unit_text, without_unit
from aotpack.toolchains.headers import Dialect
from aotpack.toolchains.host import TRIPLES

DEFAULT_STANDARD = "c++20"

# With a compiler or an SDK installed, the driver would look there.
_ALONE = ("--no-default-config", "-nostdinc", "-nogpuinc", "-nogpulib")
_UNOPTIMISED_IR = ("-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes")
_RUNTIME_INCLUDE = re.compile(rb"^[ \t]*#[ \t]*include[ \t]*[<\"](hip/|cuda|cooperative_groups)", re.M)
# The driver's -g gives no types for optimised PTX.
WITH_TYPES = ("-O3", "-Xclang", "-debug-info-kind=standalone", "-Xclang", "-dwarf-version=5")
# Relocatable code gives a static kernel or variable a suffix. `symbols` has a rule of its own, which hosts can follow.
_UNIT_ID = "-cuid=aotpack"


@dataclass(frozen=True)
class Settings:
    os: OS
    root: Path  # holds the sources; nothing that is built depends on where it is
    include_dirs: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()
    std: str = DEFAULT_STANDARD
    device_flags: tuple[str, ...] = ()

    @property
    def language_flags(self) -> list[str]:
        """What every pass over a source must share, or they wouldn't agree on names and layouts."""
        # For MinGW, clang packs bit-fields as Microsoft does on the host alone.
        return [f"-std={self.std}", *(["-mms-bitfields"] if self.os == "windows" else [])]

    def wave_size(self, target: Target) -> int:
        return 64 if target.vendor == "amd" and "-mwavefrontsize64" in self.device_flags else target.wave_size


@dataclass(frozen=True)
class Unit:
    path: Path
    dialect: Dialect
    has_host_code: bool = False
    has_main: bool = False
    has_device_code: bool = True
    has_swaps: bool = False  # atomic ones, of which locks are made

    @property
    def is_c(self) -> bool:
        return self.path.suffix.lower() == ".c"


@dataclass(frozen=True)
class Translation:
    ir: str
    warnings: str


def dialect_of(path: Path, settings: Settings) -> Dialect:
    if path.suffix.lower() in (".cu", ".hip"):
        return "cuda" if path.suffix.lower() == ".cu" else "hip"
    files = includes.scan([path], settings.include_dirs, settings.defines).files
    included = {start for file in files for start in _RUNTIME_INCLUDE.findall(file.content)}
    return "cuda" if included and b"hip/" not in included else "hip"


def fingerprint(paths: Sequence[Path], settings: Settings, compiler: Compiler) -> str:
    """Changes with anything that the compiler would read, or be told."""
    return digest(
        embedded.identity(),
        headers.identity(),
        compiler.installed.identity if compiler.installed else "",
        includes.fingerprint(paths, settings.include_dirs, settings.defines),
        *(Path(os.path.relpath(path, settings.root)).as_posix() for path in paths),
        settings.os,
        *settings.language_flags,
        *headers.machine_arguments("host", settings.os),
        *settings.device_flags,
    )


def device_ir(unit: Unit, settings: Settings, target: Target, compiler: Compiler, *more_flags: str) -> Translation:
    flags = [*_UNOPTIMISED_IR, "-fgpu-rdc", _UNIT_ID]
    if compiler.installed:
        ir, warnings = run_hipcc(unit, settings, target, compiler.installed, [*flags, *more_flags])
    else:
        device_pass: headers.Pass = "ptx" if target.vendor == "nvidia" else "amd"
        flags += _device_flags(target, compiler)
        flags += ["-Wno-ignored-attributes"] * (settings.os == "windows")  # dllexport means nothing to a GPU
        flags += headers.arguments(unit.dialect, device_pass, settings.os, settings.wave_size(target))
        ir, warnings = _run_embedded(unit, settings, [*flags, *settings.device_flags, *more_flags], target.name)
    return Translation(_text(ir), warnings)


def compile_for_host(unit: Unit, settings: Settings, wave_size: int, *flags: str) -> tuple[bytes, str]:
    """What the host pass writes with these flags, such as -c, and what it prints."""
    if unit.is_c:
        language = ["-x", "c", "-std=gnu17", *headers.plain_arguments(settings.os, is_cxx=False)]
        language += headers.machine_arguments("host", settings.os)
    else:
        language = ["-x", "hip", "--offload-host-only"]
        language += headers.arguments(unit.dialect, "host", settings.os, wave_size)
    return _run_embedded(unit, settings, [*language, "-O2", *flags], "the host")


def host_ir(unit: Unit, settings: Settings, target: Target, compiler: Compiler, *more_flags: str) -> Translation:
    flags = ["-w", *_UNOPTIMISED_IR, *more_flags]
    if compiler.installed and not unit.is_c:
        ir, printed = run_hipcc(unit, settings, target, compiler.installed, [*flags, "--cuda-host-only"])
    else:
        ir, printed = compile_for_host(unit, settings, settings.wave_size(target), *flags)
    return Translation(_text(ir), printed)


def saved_ir(paths: Sequence[Path], settings: Settings, target: Target, compiler: Compiler, *more_flags: str) -> str:
    """Saved sources bring their own device header, and are written in C++17."""
    flags = [*_device_flags(target, compiler), *_UNOPTIMISED_IR, "-std=c++17", *more_flags]
    flags.append(f"-isystem{embedded.library_folder() / 'include'}")
    if target.vendor == "amd" and not compiler.installed:
        flags.append("-mprintf-kind=buffered")  # as our headers have it: modules that differ don't link
    with scratch_folder() as scratch:
        (scratch / "unit.hip").write_bytes(unit_text(paths).encode("utf-8", "surrogateescape"))
        return _text(_run_embedded(Unit(scratch / "unit.hip", "hip"), settings, flags, target.name)[0])


def run_hipcc(
    unit: Unit, settings: Settings, target: Target, installed: hipcc.Hipcc, flags: Sequence[str]
) -> tuple[bytes, str]:
    """What it wrote, with ROCm's own headers and device libraries, and its warnings.

    Those need this machine's C++ library, so types are as they are here. The header follows, whatever the OS.
    """
    words = ["-O3", f"-mcode-object-version={installed.code_object_version}"]
    words += [f"-std={settings.std}", *settings.device_flags, *flags]
    lines = f'#include <hip/hip_runtime.h>\n#include "{unit.path.absolute().as_posix()}"\n'
    folders = [*settings.include_dirs, headers.PORTABLE_FOLDER]
    with scratch_folder() as scratch:
        text = includes.define_lines(settings.defines) + lines
        (scratch / "unit.hip").write_bytes(text.encode("utf-8", "surrogateescape"))
        failure = f"{unit.path.name} can't be compiled for {target.name}"
        try:
            output, warnings = hipcc.compile_with_sdk(installed.program, target.name, words, folders, scratch, failure)
        except BuildError as problem:
            raise in_users_terms(problem, several_sources=False) from None
    return output, without_unit(warnings)


def _device_flags(target: Target, compiler: Compiler) -> list[str]:
    flags = [f"--offload-arch={target.name}", "--offload-device-only", "-O3", CONTRACTION]
    if target.vendor == "amd":
        return ["-x", "hip", *flags, f"-mcode-object-version={compiler.code_object_version}"]
    flags += [f"--cuda-feature={PTX_FEATURE}", "--cuda-path=."]
    return ["-x", "cuda", *flags, "-Xclang", "-target-sdk-version=12.0"]  # which picks what `<<<>>>` calls


def _run_embedded(unit: Unit, settings: Settings, flags: Sequence[str], purpose: str) -> tuple[bytes, str]:
    """What it wrote, and its warnings."""
    words = [f"--target={TRIPLES[settings.os]}", *_ALONE, *settings.language_flags, "-ferror-limit=10"]
    if "=" not in str(settings.root):  # clang would cut the path there
        words.append(f"-ffile-prefix-map={settings.root}=.")
    words += [*headers.any_case_arguments(settings.os), *(f"-I{folder}" for folder in settings.include_dirs)]
    words += [*(f"-D{define}" for define in settings.defines), *flags]
    failure = f"{unit.path.name} can't be compiled for {purpose}"
    with scratch_folder() as scratch:
        try:
            warnings = embedded.run("clang", *words, unit.path, "-o", "unit.out", folder=scratch, failure=failure)
        except BuildError as problem:
            raise BuildError(problem.message, porting.advice(problem.message, unit.dialect)) from None
        if not (scratch / "unit.out").is_file():
            raise BuildError(f"{failure}: the compiler wrote nothing", "look at what --device-flag passes to it")
        return (scratch / "unit.out").read_bytes(), warnings


def _text(ir: bytes) -> str:
    return ir.decode("utf-8", "surrogateescape").replace("\r\n", "\n")
