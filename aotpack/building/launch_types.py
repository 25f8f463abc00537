"""What saved sources' plans pass and what their kernels take, as the compiler describes each in its IR.

No pass sees both, and a code object records only sizes, which can't tell an int from a float.
"""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from aotpack.building.output import STATE_FOLDER
from aotpack.building.workshop import Workshop, write_files
from aotpack.handwritten import llvm, units
from aotpack.handwritten.layouts import Layouts
from aotpack.interface.dtypes import DTYPES
from aotpack.interface.kernel_names import spelling
from aotpack.interface.kernels import Enum, Pointer, Scalar, Struct, Type
from aotpack.system.cache import cached, digest
from aotpack.system.resources import data_folder
from aotpack.targets import Target
from aotpack.toolchains import host, includes
from aotpack.toolchains.device import EMBEDDED

_LAUNCH = re.compile(r"call void @(_ZN7aotpack4Call6launchI\w+)\(ptr [^,]+, ptr [^@%]*([@%][\w.]+),(.*)")
_CHOICE = re.compile(r"^ +(%[\w.]+) = (?:select i1 [^,]+,|phi ptr|getelementptr) (.*)", re.M)
_BEFORE_ARGUMENTS = 4  # `this`, the name, the blocks and the threads


class Passed(NamedTuple):
    """The type of an argument, as far as the two sides must agree."""

    spelling: str
    size: int
    kind: str | None = None  # "pointer", "float" or "integer"; None for any value but a pointer
    element: str | None = None  # the size and kind of the numbers that it points to

    def suits(self, other: "Passed") -> bool:
        def agree(a: str | None, b: str | None) -> bool:
            return a is None or b is None or a == b

        same_place = self.size == other.size and (self.kind == "pointer") == (other.kind == "pointer")
        return same_place and agree(self.kind, other.kind) and agree(self.element, other.element)


class Launch(NamedTuple):
    kernel: str
    file: str  # in the folder
    line: int
    arguments: list[Passed]
    is_chosen: bool  # at run time, from several names


def launches_in(workshop: Workshop) -> Iterator[Launch]:
    """Those whose kernel is named by a literal, or by a choice of literals."""
    folder, sources, unit = workshop.folder, workshop.sources, f"{STATE_FOLDER}/launches.cpp"
    lines = [f'namespace source{at} {{\n#include "../{path}"\n}}\n' for at, path in enumerate(sources.paths)]
    head = '#include "runtime/call.h"\n' + includes.define_lines(["AOTPACK_HOST", *workshop.options.defines])
    write_files(folder, {unit: "".join([head, *lines]).encode("utf-8", "surrogateescape")})
    folders = (data_folder("runtime").parent, *workshop.include_dirs)
    flags = ("-O0", "-S", "-emit-llvm", "-femit-all-decls", "-g", "-fstandalone-debug", "-w")
    (compiled,) = host.compile_objects([host.Unit(folder / unit, folders, flags=flags)], workshop.os)
    ir = compiled.read_text("utf-8", "replace")

    info, layouts, strings = llvm.DebugInfo(ir), Layouts(), llvm.strings(ir)
    functions = {symbol.name: symbol for symbol in llvm.symbols(ir)}
    for body in (function.body for function in functions.values()):
        choices = {value: re.findall(r"[@%][\w.]+", text) for value, text in _CHOICE.findall(body)}
        for callee, name, location in _LAUNCH.findall(body):
            path, line = next(info.places(location))
            file = max((each for each in sources.files if f"/{path}".endswith(f"/{each}")), key=len, default=path)
            arguments = _parameters(functions[callee], info, layouts)[_BEFORE_ARGUMENTS:]
            names = [name]
            for each in names:  # grows as it goes
                names += (choice for choice in choices.get(each, ()) if choice not in names)
            for each in filter(strings.__contains__, names):
                yield Launch(strings[each], file, line, arguments, each != name)


def kernels_in(workshop: Workshop, target: Target) -> dict[str, list[Passed]]:
    """Each one's parameters, by its name."""
    settings = units.Settings(workshop.os, workshop.folder, workshop.include_dirs, workshop.options.defines)

    def make(_: Path) -> bytes:
        ir = units.saved_ir(workshop.saved, settings, target, EMBEDDED, "-w", *units.WITH_TYPES)
        info, layouts = llvm.DebugInfo(ir), Layouts()
        kernels = (symbol for symbol in llvm.symbols(ir) if symbol.is_kernel and info.describing(symbol))
        return json.dumps({symbol.name: _parameters(symbol, info, layouts) for symbol in kernels}).encode()

    key = digest("kernels' types", units.fingerprint(workshop.saved, settings, EMBEDDED), target.name)
    found: Mapping[str, list[list[str]]] = json.loads(cached(key, make).read_bytes())
    return {name: list(map(Passed._make, parameters)) for name, parameters in found.items()}


def _parameters(function: llvm.Symbol, info: llvm.DebugInfo, layouts: Layouts) -> list[Passed]:
    """Of a function that returns void."""
    node = info.describing(function)
    signature = node and node.get("type")
    return [_passed(layouts.of(each)) for each in (signature.items("types") if signature else ())]


def _passed(type_: Type | None) -> Passed:
    match type_:
        case Pointer(target):
            element = _passed(target)
            return Passed(spelling(type_), type_.size, "pointer", element.kind and f"{element.size} {element.kind}")
        case Struct(name) if (short := name.rpartition("::")[2]) in DTYPES:  # the language's 16-bit floats
            return _passed(Scalar(DTYPES[short]))
        case Scalar(dtype) | Enum(_, dtype):
            return Passed(spelling(type_), dtype.size, "float" if dtype.is_float and dtype.size > 2 else "integer")
    return Passed(spelling(type_), type_.size if type_ else 0)
