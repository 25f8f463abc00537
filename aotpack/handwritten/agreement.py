"""Holds a program's two passes against each other. Where they disagree, a launch would fail or pass other bytes."""

import re

from aotpack.errors import BuildError
from aotpack.handwritten import llvm, units
from aotpack.handwritten.units import Settings, Unit
from aotpack.interface.kernels import Interface, Kernel
from aotpack.targets import Target
from aotpack.toolchains.device import EMBEDDED

HINT = "what kernels share with the host must be alike in every pass: keep an #if inside the kernel's body"

_DUMP_LAYOUTS = ("-w", "-Xclang", "-fdump-record-layouts-simple")
_LAYOUT = re.compile(
    r"^Type: (.*)\n+Layout: <ASTRecordLayout\n +Size:(\d+)\n(?:  .*\n)*? +FieldOffsets: \[(.*)\]", re.M
)
_SPELLING = re.compile(r"\b(?:struct|class|union) |(?:\w+|\(anonymous namespace\))::|(?<=\d)[UL]+\b| ")
_REGISTERED = re.compile(r"call i32 @__hipRegisterFunction\(ptr [^,]+, ptr [^,]+, ptr (@[\w.]+)")
_PASSED = re.compile(r"= getelementptr ptr, .*\n  store ptr (%\d+)")
_SCALAR_BYTES = {"i8": 1, "i16": 2, "i32": 4, "i64": 8, "float": 4, "double": 8, "ptr": 8}


def unlike_struct(one: Interface, other: Interface) -> str | None:
    """The name of a struct that both have, and lay out differently."""

    def layouts(interface: Interface) -> dict[str, set[tuple[int, ...]]]:
        found: dict[str, set[tuple[int, ...]]] = {}
        for struct in interface.structs:
            found.setdefault(struct.name, set()).add((struct.size, *(field.offset for field in struct.fields)))
        return found

    known = layouts(one)
    return next((name for name, found in layouts(other).items() if name and known.get(name, found) != found), None)


def check_passes(unit: Unit, interface: Interface, settings: Settings, target: Target) -> None:
    """`interface` is the unit's own, as the device's pass for the target has it."""
    host = units.host_ir(unit, settings, target, EMBEDDED, *_DUMP_LAYOUTS)
    strings, functions = llvm.strings(host.ir), {symbol.name: symbol.body for symbol in llvm.symbols(host.ir)}
    registered = {strings[name] for name in _REGISTERED.findall(host.ir)}
    strays = registered - {kernel.mangled for kernel in interface.kernels}
    for kernel in interface.kernels:
        name = kernel.name.partition("<")[0].rpartition("::")[2]
        # One that only the host's pass has is no fault: a program may ask what the GPU can do before it launches it.
        is_renamed = kernel.mangled not in registered and any(f"{len(name)}{name}" in each for each in strays)
        stub = functions.get(f"__device_stub__{kernel.mangled}")
        if is_renamed or (stub and not _passes_its_sizes(stub, kernel)):
            message = f"the kernel {kernel.name} has other parameters on {target.name} than on the host"
            raise BuildError(f"{unit.path.name}:{kernel.line}: {message}", HINT)

    if shared := {_SPELLING.sub("", struct.name) for struct in interface.structs}:
        on_host = _layouts(host.warnings)
        on_device = _layouts(units.device_ir(unit, settings, target, EMBEDDED, *_DUMP_LAYOUTS).warnings)
        for name, layout in on_device.items():
            if _SPELLING.sub("", name) in shared and on_host.get(name, layout) != layout:
                message = f"{name} has {layout} on {target.name}, and {on_host[name]} on the host"
                raise BuildError(f"{unit.path.name}: {message}", HINT)


def _passes_its_sizes(stub: str, kernel: Kernel) -> bool:
    """For an extern "C" kernel, whose name doesn't tell its parameters. `stub` is the host's code that launches it."""
    types = dict(re.findall(r"(%\d+) = alloca (\w+), align", stub))
    passed = [_SCALAR_BYTES.get(types.get(each, "")) for each in _PASSED.findall(stub)]
    sizes = [parameter.size for parameter in kernel.parameters]
    return len(passed) == len(sizes) and all(theirs in (ours, None) for ours, theirs in zip(sizes, passed, strict=True))


def _layouts(dump: str) -> dict[str, str]:
    def described(bits: str, offsets: str) -> str:
        places = ", ".join(f"{int(offset) / 8:.10g}" for offset in re.findall(r"\d+", offsets))
        return f"{int(bits) // 8} bytes with members at [{places}]"

    return {name: described(bits, offsets) for name, bits, offsets in _LAYOUT.findall(dump)}
