"""Builds the stand-in HIP library: runtime/sim/, with a package's kernels compiled for the CPU at each wave size."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from aotpack.binaries.bundle import read_bundle
from aotpack.binaries.code_object import read_kernels
from aotpack.errors import BuildError
from aotpack.system.cache import cached, digest
from aotpack.system.parallel import in_parallel
from aotpack.system.resources import data_folder
from aotpack.targets import select_targets
from aotpack.targets.systems import OS, library_name
from aotpack.toolchains import embedded, host, includes

if TYPE_CHECKING:
    from aotpack.handwritten.survey import Survey
    from aotpack.sim.retargeting import Retargeted

_WAVE_SIZES = (32, 64)

# Each access calls runtime/sim/access.cpp. -Xclang, since the driver offers these checks only with their own runtimes.
_KERNEL_FLAGS = (
    *("-O1", "-w"),  # the device compiler has given the warnings
    *("-Xclang", "-fsanitize=kernel-address,alignment,array-bounds,local-bounds,integer-divide-by-zero"),
    *("-mllvm", "-asan-instrumentation-with-call-threshold=0", "-mllvm", "-asan-kernel-mem-intrinsic-prefix"),
    *("-mllvm", "-asan-stack=0", "-mllvm", "-asan-globals=0", "-mllvm", "-asan-constructor-kind=none"),
)


def sim_name(name: str, os: OS) -> str:
    return library_name(f"{name}_sim", os)


def build_sim(
    name: str,
    sources: Sequence[Path],
    bundle: bytes,
    os: OS,
    include_dirs: Sequence[Path] = (),
    defines: Sequence[str] = (),
    survey: "Survey | None" = None,
) -> bytes:
    """`sources` are the saved ones, and `survey` has the hand-written ones."""
    code_objects = {target: code for target, code in read_bundle(bundle).items() if target.startswith("gfx")}
    if not code_objects:
        raise BuildError(f"sim stands in for an AMD GPU, and {name} has code for none", "add one, as in --gfx gfx1031")
    backend = data_folder("runtime") / "sim"
    borrowed = [backend.parent / "base/text.cpp", backend.parent / f"os/{os}.cpp"]

    def make(scratch: Path) -> bytes:
        def written(file_name: str, lines: Sequence[str]) -> Path:
            (scratch / file_name).write_bytes("\n".join([*lines, ""]).encode("utf-8", "surrogateescape"))
            return scratch / file_name

        retargeted = _retargeted(survey, list(code_objects)) if survey else {}
        taken = {kernel.symbol for kernel in survey.interface.kernels} if survey else set()
        generated = _kernels_by_wave_size(code_objects, taken) if sources else {}
        units = [
            host.Unit(
                written(f"sim_wave{wave_size}.cpp", _kernel_unit(sources, wave_size, names)),
                (backend, *include_dirs),
                (*defines, "AOTPACK_SIM", f"AOTPACK_SIM_WAVE_SIZE={wave_size}"),
                _KERNEL_FLAGS,
            )
            for wave_size, names in generated.items()
            if names
        ]
        package = _package_unit(list(code_objects), generated, retargeted)
        units.append(host.Unit(written("sim_package.cpp", package), (backend,)))
        units += [host.Unit(path) for path in [*sorted(backend.glob("*.cpp")), *borrowed]]
        if survey:  # these define C library functions in terms of others, which the compiler mustn't undo
            units += [host.Unit(path, flags=("-fno-builtin",)) for path in sorted(backend.glob("amdgcn/*.cpp"))]
        objects = host.compile_objects(units, os) + [path for each in retargeted.values() for path in each.objects]
        return host.link_library(objects, os, sim_name(name, os))

    # The units name the sources by their paths, so their own cache entries are lost when a project moves.
    inputs = [includes.fingerprint(sources, include_dirs, defines)]
    inputs += [includes.fingerprint([*sorted(backend.glob("*.*")), *borrowed])]
    inputs += _hand_written_inputs(survey, backend) if survey else []
    return cached(digest("sim", embedded.identity(), name, os, bundle, *inputs, *_KERNEL_FLAGS), make).read_bytes()


def _hand_written_inputs(survey: "Survey", backend: Path) -> list[str]:
    from aotpack.handwritten.units import fingerprint
    from aotpack.toolchains.device import EMBEDDED

    ours = includes.fingerprint(sorted(backend.glob("amdgcn/*")))
    return [ours, fingerprint([unit.path for unit in survey.units], survey.settings, EMBEDDED)]


def _retargeted(survey: "Survey", names: Sequence[str]) -> dict[int, "Retargeted"]:
    """The first target of each wave size stands for the others."""
    from aotpack.sim.retargeting import retarget

    targets = {survey.settings.wave_size(target): target for target in reversed(select_targets(names))}
    results = in_parallel(lambda target: retarget(survey, target, _KERNEL_FLAGS), list(targets.values()))
    return dict(zip(targets, results, strict=True))


def _kernels_by_wave_size(code_objects: Mapping[str, bytes], hand_written: set[str]) -> dict[int, list[str]]:
    found = {(kernel.wave_size, kernel.name) for code in code_objects.values() for kernel in read_kernels(code)}
    # A plan launches only extern "C" ones.
    found = {(size, name) for size, name in found if not name.startswith("_Z") and name not in hand_written}
    return {wave_size: sorted(name for size, name in found if size == wave_size) for wave_size in _WAVE_SIZES}


def _record(kernel: str, wave_size: int) -> str:
    return f"aotpack_sim{wave_size}_{kernel}"


def _kernel_unit(sources: Sequence[Path], wave_size: int, kernels: Sequence[str]) -> list[str]:
    lines = ['#include "aotpack_sim_kernel.h"']
    lines += [
        f"#define {name}(...) AOTPACK_SIM_KERNEL({name}, {_record(name, wave_size)}, __VA_ARGS__)" for name in kernels
    ]
    for index, source in enumerate(sources):
        # A namespace per wave size too, or the linker would keep one copy of each inline helper.
        lines += [f"namespace wave{wave_size}::source{index} {{", f'#include "{source.absolute().as_posix()}"', "}"]
    return lines


def _package_unit(
    targets: Sequence[str], generated: Mapping[int, Sequence[str]], retargeted: Mapping[int, "Retargeted"]
) -> list[str]:
    def listed(items: Sequence[str]) -> str:
        return "{" + ", ".join([*items, "nullptr"]) + "};"

    def table(type_: str, name: str, records: Sequence[str]) -> list[str]:
        declarations = [f'extern "C" {type_} {record};' for record in records]
        return [*declarations, f"{type_}* const {name}[] = " + listed([f"&{record}" for record in records])]

    lines = ['#include "aotpack_sim_kernel.h"', "namespace aotpack::sim {"]
    lines.append("const char* const package_targets[] = " + listed([f'"{target}"' for target in targets]))
    for wave_size in _WAVE_SIZES:
        kernels, written = (
            [_record(name, wave_size) for name in generated.get(wave_size, ())],
            retargeted.get(wave_size),
        )
        lines += table("const Kernel", f"wave{wave_size}_kernels", kernels + (written.kernels if written else []))
        lines += table("Variable", f"wave{wave_size}_variables", written.variables if written else [])
    return [*lines, "}"]
