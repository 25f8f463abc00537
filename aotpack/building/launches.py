"""Holds an edited source's launches to its kernels. A mistake would otherwise show only on the GPU, or never."""

import contextlib
import re
from collections.abc import Mapping, Sequence

from aotpack.binaries.code_object import Argument, read_kernels
from aotpack.building.launch_types import Launch, Passed, kernels_in, launches_in
from aotpack.building.sources import Sources
from aotpack.building.workshop import Workshop
from aotpack.errors import BuildError, did_you_mean
from aotpack.system.parallel import in_parallel
from aotpack.targets import Target
from aotpack.text.cpp import code_alone

_FUNCTION = re.compile(r"\bvoid\s+(\w+)\s*\(")
_FIRST_BLOCK = Passed("int64", 8, "integer")


def check_launches(workshop: Workshop, code_objects: Mapping[Target, bytes]) -> None:
    """Names that are computed, and kernels that an #if keeps for other targets, are left to the runtime."""

    def kernels_for(target: Target) -> dict[str, list[Passed]]:
        kernels: dict[str, list[Passed]] = {}
        with contextlib.suppress(BuildError):
            kernels = kernels_in(workshop, target)
        if all(launch.kernel in kernels for launch in launches):
            return kernels
        # The code object knows less of each, but has those of hand-written sources, and of what only hipcc builds.
        return {kernel.name: _by_size(kernel.arguments) for kernel in read_kernels(code_objects[target])} | kernels

    try:
        launches = list(launches_in(workshop))
    except BuildError:
        return  # the host's compiler, which may be another, has the last word on the host section
    by_target = in_parallel(kernels_for, code_objects)
    compiled = {name for kernels in by_target for name in kernels}
    for launch in launches:
        place = f"{workshop.sources.origins.get(launch.file, launch.file)}:{launch.line}"
        if launch.kernel not in compiled and not launch.is_chosen:
            _require_elsewhere(launch.kernel, compiled, workshop.sources, place)
        for parameters in (kernels[launch.kernel] for kernels in by_target if launch.kernel in kernels):
            if mismatch := _mismatch(launch, parameters):
                raise BuildError(f"{place}: {mismatch}", "change the launch and its kernel together, or add a cast")


def _by_size(arguments: Sequence[Argument]) -> list[Passed]:
    return [
        Passed("a pointer", each.size, "pointer") if each.kind == "pointer" else Passed(f"{each.size} bytes", each.size)
        for each in arguments
        if not each.kind.startswith("hidden")
    ]


def _mismatch(launch: Launch, parameters: Sequence[Passed]) -> str | None:
    name, arguments = launch.kernel, launch.arguments
    if parameters and not _FIRST_BLOCK.suits(parameters[0]):
        return f"'{name}' starts with {parameters[0].spelling}, and must start with its first block's number, an int64"
    taken = parameters[1:]
    if len(arguments) != len(taken):
        return f"the launch passes {len(arguments)} arguments, and '{name}' takes {len(taken)} after its first block"
    for number, (passed, needed) in enumerate(zip(arguments, taken, strict=True), start=1):
        if not passed.suits(needed):
            return f"the launch passes {passed.spelling} as argument {number}, and '{name}' takes {needed.spelling}"
    return None


def _require_elsewhere(name: str, compiled: set[str], sources: Sources, place: str) -> None:
    """Only the text shows a kernel that none of this build's targets has."""
    if any(kernel.startswith("_Z") and f"{len(name)}{name}" in kernel for kernel in compiled):
        hint = 'declare it extern "C"'
    elif any(name in _FUNCTION.findall(code_alone(text.decode("utf-8", "replace"))) for text in sources.files.values()):
        return
    else:
        hint = did_you_mean(name, compiled) or f"the kernels are: {', '.join(sorted(compiled)) or 'none'}"
    raise BuildError(f"{place}: '{name}' is launched, and no kernel has that name", hint)
