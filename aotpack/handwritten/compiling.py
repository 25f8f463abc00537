"""Compiles a package that has hand-written code. Its units are linked as IR, so calls across files are inlined."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from aotpack.binaries import code_object, hidden_arguments, ptx
from aotpack.errors import BuildError
from aotpack.handwritten import llvm, units
from aotpack.handwritten.survey import Survey
from aotpack.handwritten.symbols import settled
from aotpack.handwritten.units import Unit
from aotpack.system.cache import cached, digest
from aotpack.system.parallel import in_parallel
from aotpack.targets import Target
from aotpack.toolchains import device, embedded, porting
from aotpack.toolchains.device import EMBEDDED, Compiler

_FAILURE = "the device code can't be compiled for {}"
_UNDEFINED = re.compile(r"undefined (?:\w+ )?symbol: (.+)")


def compile_device_code(
    survey: Survey,
    saved: Sequence[Path],
    targets: Sequence[Target],
    compiler: Compiler,
    on_compiled: Callable[[Target], None] | None = None,
) -> dict[str, bytes]:
    """As `toolchains.device.compile_kernels`, for the hand-written units together with any saved sources."""
    settings, installed = survey.settings, compiler.installed
    inputs = units.fingerprint([*(unit.path for unit in survey.units), *saved], settings, compiler)

    def compile_for(target: Target) -> bytes:
        def make(scratch: Path) -> bytes:
            if installed and len(survey.units) + len(saved) == 1:
                code, _ = units.run_hipcc(survey.units[0], settings, target, installed, ["-fuse-cuid=none"])
            else:
                code = _generate(_translate(survey, saved, target, compiler), survey, target, compiler, scratch)
            code = hidden_arguments.known_to_every_runtime(code)
            device.check_code(code, target, compiler)
            _check_kernels(code, survey, target)
            if on_compiled:
                on_compiled(target)
            return code

        return cached(digest("hand-written code object", inputs, target.name), make).read_bytes()

    return dict(zip((target.name for target in targets), in_parallel(compile_for, targets), strict=True))


def device_modules(survey: Survey, target: Target, compiler: Compiler = EMBEDDED, *flags: str) -> list[str]:
    """Each unit's unoptimised IR, under the names that the code object has. It's empty for one with no device code."""

    def translate(unit: Unit) -> str:
        return units.device_ir(unit, survey.settings, target, compiler, "-w", *flags).ir if unit.has_device_code else ""

    return settled(in_parallel(translate, survey.units), {each.mangled for each in survey.interface.variables})


def optimised_ir(survey: Survey, scratch: Path) -> str:
    """Of the linked units, with their lines."""
    modules = list(filter(None, device_modules(survey, survey.target, survey.compiler, "-gline-tables-only")))
    return _link(modules, survey, survey.target, survey.compiler, scratch, "-S", "-emit-llvm").decode(
        "utf-8", "replace"
    )


def _translate(survey: Survey, saved: Sequence[Path], target: Target, compiler: Compiler) -> list[str]:
    modules = list(filter(None, device_modules(survey, target, compiler)))
    if saved or not modules:  # a program with no kernels still loads a code object
        modules.append(units.saved_ir(saved, survey.settings, target, compiler))
    public = [each for ir in modules for each in llvm.symbols(ir) if not each.is_private]
    if target.vendor == "nvidia" and (odd := next((each for each in public if not each.name.isascii()), None)):
        raise BuildError(f"the name {odd.name} isn't ASCII, and in NVIDIA's PTX it must be", "rename it")
    kernels = [each.name for each in public if each.is_kernel and not each.is_shared]
    if twice := next((name for name in kernels if kernels.count(name) > 1 and not name.startswith("_Z")), None):
        raise BuildError(f"two kernels are named '{twice}', and a package's kernels need different names", "rename one")
    return modules


def _link(
    modules: Sequence[str], survey: Survey, target: Target, compiler: Compiler, scratch: Path, *more_flags: str
) -> bytes:
    """Into code.o: PTX, or an AMD object."""
    failure = _FAILURE.format(target.name)
    if target.vendor == "nvidia":
        flags = ["--target=nvptx64-nvidia-cuda", f"-march={target.name}", f"--cuda-feature={device.PTX_FEATURE}"]
        flags += ["--cuda-path=.", "-mllvm", "-enable-memcpyopt-without-libcalls", "-S"]
    else:
        flags = ["--target=amdgcn-amd-amdhsa", f"-mcpu={target.name}", "-mllvm", "-amdgpu-internalize-symbols"]
        flags += [f"-mcode-object-version={compiler.code_object_version}", "-fPIC", "-c"]
    flags += ["--no-default-config", "-nogpulib", "-fno-crash-diagnostics", "-w", "-O3", device.CONTRACTION]
    flags += survey.settings.device_flags

    def clang(*words: str) -> None:
        try:
            embedded.run("clang", *flags, "-x", "ir", *words, folder=scratch, failure=failure)
        except BuildError as problem:
            raise BuildError(problem.message, porting.advice(problem.message, survey.units[0].dialect)) from None

    linked: list[str] = []
    for index, ir in enumerate(modules):
        (scratch / f"{index}.ll").write_text(ir, encoding="utf-8", errors="surrogateescape")
        if index > 0:  # only bitcode can be linked in
            clang(f"{index}.ll", "-Xclang", "-emit-llvm-bc", "-Xclang", "-disable-llvm-passes", "-o", f"{index}.bc")
            linked += ["-Xclang", "-mlink-bitcode-file", "-Xclang", f"{index}.bc"]
    clang("0.ll", *linked, *more_flags, "-o", "code.o")
    return (scratch / "code.o").read_bytes()


def _generate(modules: Sequence[str], survey: Survey, target: Target, compiler: Compiler, scratch: Path) -> bytes:
    code, failure = _link(modules, survey, target, compiler, scratch), _FAILURE.format(target.name)
    if target.vendor == "nvidia":
        if names := code_object.undefined_in_ptx(code):
            raise _undefined(names, survey)
        return ptx.with_explicit_truncation(code) + b"\0"
    try:
        embedded.run("ld.lld", "-shared", "--no-undefined", "code.o", "-o", "code.co", folder=scratch, failure=failure)
    except BuildError as problem:
        if names := _UNDEFINED.findall(problem.message):
            raise _undefined(names, survey) from None
        raise
    return (scratch / "code.co").read_bytes()


def _undefined(names: Sequence[str], survey: Survey) -> BuildError:
    message = f"the device code uses {', '.join(names)}, which nothing defines"
    hint = porting.advice(message, survey.units[0].dialect)
    return BuildError(message, hint or "define it as __device__ in a source, and name that source too")


def _check_kernels(code: bytes, survey: Survey, target: Target) -> None:
    """The driver copies as many bytes of each argument as the code object says, whatever the host has put there."""
    described = {kernel.symbol: kernel for kernel in survey.interface.kernels}
    hint = "kernels and their parameters must be alike on every target: keep an #if inside the kernel's body"
    for compiled in code_object.read_kernels(code):
        if kernel := described.get(compiled.name):
            found = [argument.size for argument in compiled.arguments if not argument.kind.startswith("hidden")]
            if found != (passed := [parameter.size for parameter in kernel.parameters]):
                message = f"the arguments of {kernel.name} take {found} bytes on {target.name}"
                raise BuildError(f"{message}, and the host passes {passed}", hint)
        elif compiled.name.startswith("_Z") and not survey.is_program:
            raise BuildError(f"{target.name} has the kernel {compiled.name}, and {survey.target.name} doesn't", hint)
