"""Turns hand-written code's AMD IR into x86 objects for sim.

The front end runs as it does for the GPU, so macros, overloads, layouts and our AMD headers are the real ones. Only
then are the address spaces dropped, and the intrinsics replaced by runtime/sim/amdgcn/.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from aotpack.handwritten.compiling import device_modules
from aotpack.handwritten.survey import Survey
from aotpack.sim.retargeting import faults, intrinsics, records, sites
from aotpack.sim.retargeting.module import Module
from aotpack.system.cache import cached, digest
from aotpack.system.parallel import in_parallel
from aotpack.targets import Target
from aotpack.targets.systems import OS
from aotpack.toolchains import embedded, host
from aotpack.toolchains.device import EMBEDDED

_FRONT_END_FLAGS = (
    *("-w", "-gline-tables-only", "-mprintf-kind=hostcall", "-Xclang", "-disable-lifetime-markers"),
    *("-Xclang", "-fsanitize=alignment,array-bounds,integer-divide-by-zero,return"),
    "-fno-strict-float-cast-overflow",  # a GPU's conversions saturate
    "-DAOTPACK_RETARGETED",
)


@dataclass(frozen=True)
class Retargeted:
    objects: list[Path]
    kernels: list[str]  # the names of their records
    variables: list[str]


def retarget(survey: Survey, target: Target, checking_flags: Sequence[str]) -> Retargeted:
    texts, wave_size = device_modules(survey, target, EMBEDDED, *_FRONT_END_FLAGS), survey.settings.wave_size(target)
    # Both wave sizes' code is linked into one library.
    modules = [Module.parse(text, f"wave{wave_size}.") for text in texts if text]
    kinds = intrinsics.replace(modules)
    sites.add(modules, kinds)
    for module in modules:
        faults.add(module)
    kernels, variables = records.add(modules, survey.interface, wave_size)
    objects = in_parallel(lambda module: _compile(module.text(), survey.settings.os, checking_flags), modules)
    return Retargeted(objects, kernels, variables)


def _compile(ir: str, os: OS, checking_flags: Sequence[str]) -> Path:
    flags = [f"--target={host.TRIPLES[os]}", "--no-default-config", *checking_flags, "-mllvm", "-asan-opt=0"]
    flags += ["-mllvm", "-expand-div-rem-bits=64", "-mllvm", "-expand-fp-convert-bits=64"]  # no compiler runtime
    flags += ["-msse4.1", "-ffunction-sections", *(["-fPIC"] if os == "linux" else [])]

    def make(scratch: Path) -> bytes:
        (scratch / "unit.ll").write_text(ir, encoding="utf-8", errors="surrogateescape")
        failure = "sim can't compile this device code for the CPU"
        embedded.run("clang", *flags, "-c", "unit.ll", "-o", "unit.o", folder=scratch, failure=failure)
        return (scratch / "unit.o").read_bytes()

    return cached(digest("retargeted object", embedded.identity(), ir, *flags), make)
