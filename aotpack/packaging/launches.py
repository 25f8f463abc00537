"""Finds a launch of a kernel that isn't there, which would otherwise fail only on the machine that has the GPU."""

import re
from collections.abc import Mapping

from aotpack.cpp_text import code_alone
from aotpack.errors import BuildError, did_you_mean
from aotpack.packaging.sources import Sources
from aotpack.toolchains.code_object import read_kernels

_LAUNCH = re.compile(r'(?:\.|->)\s*launch\s*\(\s*"(\w+)"\s*,', re.ASCII)
_FUNCTION = re.compile(r"\bvoid\s+(\w+)\s*\(")


def check_launches(sources: Sources, code_objects: Mapping[str, bytes]) -> None:
    """Names that are computed, and kernels that an #if keeps for other targets, are left to the runtime."""
    if not code_objects:
        return
    # Hand-written code may have a `launch` of its own, and so may the headers that it includes.
    paths = sources.paths if sources.handwritten else sources.files
    edited = (path for path in paths if path != sources.generated)
    texts = {path: code_alone(sources.files[path].decode("utf-8", "replace"), with_literals=True) for path in edited}
    written = {name for text in texts.values() for name in _FUNCTION.findall(text)}
    compiled: set[str] = set()
    for path, text in texts.items():
        for launch in _LAUNCH.finditer(text):
            name = launch[1]
            symbols = f"{name}.kd".encode(), f".entry {name}(".encode()
            if name in written and any(symbol in code for code in code_objects.values() for symbol in symbols):
                continue  # the usual case, which needs no slow reading of metadata
            compiled = compiled or {kernel.name for code in code_objects.values() for kernel in read_kernels(code)}
            is_mangled = any(kernel.startswith("_Z") and f"{len(name)}{name}" in kernel for kernel in compiled)
            if name in compiled or (name in written and not is_mangled):
                continue
            line = text.count("\n", 0, launch.start(1)) + 1
            hint = did_you_mean(name, compiled) or f"the kernels are: {', '.join(sorted(compiled)) or 'none'}"
            raise BuildError(
                f"{sources.origins[path]}:{line}: '{name}' is launched, and no kernel has that name",
                'declare it extern "C"' if is_mangled else hint,
            )
