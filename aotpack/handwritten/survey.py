"""Asks the compiler what hand-written sources hold: kernels, device variables, and host code."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from aotpack.errors import BuildError, Error
from aotpack.handwritten import agreement, llvm, units
from aotpack.handwritten.layouts import Layouts, is_const
from aotpack.handwritten.symbols import unit_symbol
from aotpack.handwritten.units import Settings, Translation, Unit
from aotpack.interface import kernel_json
from aotpack.interface.kernels import Field, Interface, Kernel, Variable
from aotpack.system.cache import cached, digest
from aotpack.system.parallel import in_parallel
from aotpack.targets import Target
from aotpack.toolchains.device import EMBEDDED, Compiler

_GLOBAL, _CONSTANT = 1, 4  # address spaces, on AMD and NVIDIA alike
_OUR_NAMESPACE = "aotpack::"
_ROOT = "\0"  # stands for the sources' folder in cached warnings


@dataclass(frozen=True)
class Survey:
    units: tuple[Unit, ...]
    settings: Settings
    targets: tuple[Target, ...]  # one of each vendor and wave size; the interface is the first's
    compiler: Compiler
    interface: Interface
    warnings: tuple[str, ...]  # the compiler's

    @property
    def target(self) -> Target:
        return self.targets[0]

    @property
    def by_wave_size(self) -> dict[int, Target]:
        return {self.settings.wave_size(target): target for target in reversed(self.targets)}

    @property
    def is_program(self) -> bool:
        return any(unit.has_host_code for unit in self.units)

    @property
    def has_main(self) -> bool:
        return any(unit.has_main for unit in self.units)


@dataclass(frozen=True)
class _Reading:
    unit: Unit
    target: Target
    interface: Interface
    has_long_double: bool
    warnings: str


def survey(
    paths: Sequence[Path],
    settings: Settings,
    target: Target,
    compiler: Compiler = EMBEDDED,
    others: Sequence[Target] = (),
) -> Survey:
    """As the sources are for one target. The host's pass, the `others` and each target's code are held against this."""
    kinds: dict[tuple[str, int], Target] = {}
    for each in (target, *others):
        kinds.setdefault((each.vendor, settings.wave_size(each)), each)
    readings = in_parallel(lambda path: _read(path, settings, target, compiler), paths)
    interface = _merged([each.interface for each in readings])
    warnings = tuple(each.warnings for each in readings if each.warnings)
    found = Survey(
        tuple(each.unit for each in readings), settings, tuple(kinds.values()), compiler, interface, warnings
    )
    in_parallel(lambda reading: _check(reading, found), readings)
    return found


def _read(path: Path, settings: Settings, target: Target, compiler: Compiler) -> _Reading:
    unit = Unit(path, units.dialect_of(path, settings))
    key = digest("unit's reading", units.fingerprint([path], settings, compiler), target.name)
    found = json.loads(cached(key, lambda _: _examine(unit, settings, target, compiler)).read_bytes())
    warnings = found["warnings"].replace(_ROOT, str(settings.root))
    return _Reading(
        replace(unit, **found["unit"]), target, kernel_json.from_json(found), found["has_long_double"], warnings
    )


def _check(first: _Reading, survey: Survey) -> None:
    """Refuses a unit that doesn't show every pass the same types."""
    path, settings = first.unit.path, survey.settings
    if survey.is_program and first.has_long_double and settings.os == "linux":
        message = "a kernel or a device variable shares a long double, which has 8 bytes on a GPU and 16 on Linux"
        raise BuildError(f"{path.name}: {message}", "use double")
    # An installed compiler's headers aren't those that the host's pass reads, so its types differ in harmless ways.
    has_two_passes = survey.is_program and first.unit.has_device_code and not survey.compiler.installed
    has_header = not survey.is_program and first.interface.structs
    for target in survey.targets if has_two_passes or has_header else ():
        reading = first if target == first.target else _read(path, settings, target, survey.compiler)
        if has_two_passes:
            _check_passes(reading, settings)
        elif name := agreement.unlike_struct(first.interface, reading.interface):
            message = f"{name} is laid out in one way on {first.target.name}, and in another on {target.name}"
            raise BuildError(f"{path.name}: {message}", agreement.HINT)


def _check_passes(reading: _Reading, settings: Settings) -> None:
    def check(_: Path) -> bytes:
        agreement.check_passes(reading.unit, reading.interface, settings, reading.target)
        return b""

    inputs = units.fingerprint([reading.unit.path], settings, EMBEDDED)
    cached(digest("passes agree", inputs, reading.target.name), check)


def _examine(unit: Unit, settings: Settings, target: Target, compiler: Compiler) -> bytes:
    device = Translation("", "") if unit.is_c else units.device_ir(unit, settings, target, compiler, *units.WITH_TYPES)
    defined, info, layouts = list(llvm.symbols(device.ir)), llvm.DebugInfo(device.ir), Layouts()
    interface = Interface(
        tuple(_kernel(symbol, info, layouts, settings.root) for symbol in defined if symbol.is_kernel),
        tuple(_variables(defined, info, layouts)),
    )
    host = _host_functions(units.host_ir(unit, settings, target, compiler).ir) - {symbol.name for symbol in defined}
    has_device_code = bool(interface.variables) or any(not each.is_private and not _is_ours(each) for each in defined)
    traits = {"has_host_code": bool(host), "has_main": "main" in host, "has_device_code": has_device_code}
    found = {
        "unit": traits | {"has_swaps": " cmpxchg " in device.ir or " xchg " in device.ir},
        "has_long_double": layouts.has_long_double,
        "warnings": device.warnings.replace(str(settings.root), _ROOT),
    }
    return json.dumps(found | kernel_json.to_json(interface)).encode("ascii")


def _is_ours(symbol: llvm.Symbol) -> bool:
    """Our headers define a few things in every unit."""
    return symbol.is_shared and not symbol.is_kernel and ("aotpack" in symbol.name or symbol.name.startswith("__"))


def _host_functions(ir: str) -> set[str]:
    """Those that other code could call."""
    functions = (symbol for symbol in llvm.symbols(ir) if symbol.is_function and "__device_stub__" not in symbol.name)
    return {symbol.name for symbol in functions if not symbol.is_private and not symbol.is_shared}


def _kernel(symbol: llvm.Symbol, info: llvm.DebugInfo, layouts: Layouts, root: Path) -> Kernel:
    node = info.describing(symbol)
    if node is None:
        raise Error(
            f"the compiler doesn't describe the kernel {symbol.name}", "remove `nodebug`, or a -g0 among the flags"
        )
    declared = {each.number("arg"): each for each in node.items("retainedNodes") if each.number("arg")}
    signature = node.get("type")
    assert signature is not None
    # A packed struct may look like any other, but for the alignment that the kernel's head gives it.
    stated = dict(
        enumerate(re.findall(r"(?:by(?:ref|val)\((?:\"[^\"]*\"|[^)])*\) align (\d+) )?%\d+[,)]", symbol.rest))
    )
    parameters, offset = [], 0
    for index, type_node in enumerate(signature.items("types")):
        type_ = layouts.of(type_node)
        assert type_ is not None
        offset += -offset % int(stated.get(index) or type_.alignment)
        name = declared[index + 1].name if index + 1 in declared else ""
        parameters.append(Field(name or f"argument{index}", type_, offset))
        offset += type_.size
    # Until the units are merged, an empty symbol marks a kernel that they all share.
    own = "" if symbol.is_shared else symbol.name
    return Kernel(node.qualified_name, own, symbol.name, 0, tuple(parameters), _file(node, root), node.number("line"))


def _file(node: llvm.Node, root: Path) -> str:
    path = Path(node.file or "")
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def _variables(defined: Sequence[llvm.Symbol], info: llvm.DebugInfo, layouts: Layouts) -> Iterator[Variable]:
    """Not what is const, which the compiler has built into the code, nor a function's own statics."""
    for symbol in (each for each in defined if not each.is_function and each.address_space in (_GLOBAL, _CONSTANT)):
        node = info.describing(symbol)
        if node is None or not node.name or is_const(node.get("type")) or symbol.name.startswith("_ZZ"):
            continue
        if (type_ := layouts.of(node.get("type"))) and not node.qualified_name.startswith(_OUR_NAMESPACE):
            own = "" if symbol.is_shared else symbol.name
            yield Variable(node.qualified_name, own, symbol.name, 0, type_, symbol.address_space == _CONSTANT)


def _merged(interfaces: Sequence[Interface]) -> Interface:
    owned = Counter(kernel.symbol for interface in interfaces for kernel in interface.kernels)
    owned.update(variable.symbol for interface in interfaces for variable in interface.variables)
    kernels: dict[str, Kernel] = {}
    variables: dict[str, Variable] = {}

    def symbol(each: Kernel | Variable, unit: int) -> str:
        return unit_symbol(each.mangled, unit) if each.symbol and owned[each.symbol] > 1 else each.mangled

    for unit, interface in enumerate(interfaces):
        for kernel in interface.kernels:
            kernels.setdefault(symbol(kernel, unit), replace(kernel, symbol=symbol(kernel, unit), unit=unit))
        for variable in interface.variables:
            variables.setdefault(symbol(variable, unit), replace(variable, symbol=symbol(variable, unit), unit=unit))
    return Interface(tuple(kernels.values()), tuple(variables.values()))
