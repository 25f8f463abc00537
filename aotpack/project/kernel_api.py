"""Hand-written kernels and device variables, as the header and the library's exports spell them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from aotpack.errors import Error
from aotpack.interface.kernel_names import flat_name, flat_names
from aotpack.interface.kernels import Array, Interface, Kernel, Pointer, Variable
from aotpack.project.c_types import CTypes
from aotpack.text.identifiers import Names

# What the bodies of launchers refer to.
_TAKEN_NAMES = ("context", "launch", "error", "arguments", "ours")


class Call(NamedTuple):
    """One that every such package has."""

    result: str
    name: str
    parameters: list[str]
    forwarded: str  # to runtime/launchers/api.h


@dataclass(frozen=True)
class Launcher:
    kernel: Kernel
    name: str
    parameters: list[str]
    arguments: list[str]  # the names of the kernel's own


@dataclass(frozen=True)
class Accessor:
    variable: Variable
    name: str
    source: str  # the parameter of the call that writes it
    destination: str


class KernelApi:
    def __init__(self, package: str, interface: Interface, functions: Iterable[str]) -> None:
        self.types = CTypes(package)
        self._context, self._error = f"{package}_context_t* context", f"{package}_error_t* error"
        self._launch = f"const {package}_launch_t* launch"
        self.launchers = list(map(self._launcher, interface.kernels, flat_names(interface.kernels)))
        self.accessors = list(map(self._accessor, interface.variables, flat_names(interface.variables)))

        copy = ["void* to", "const void* from", "uint64_t bytes"]
        self.memory_calls = [
            self._call("memory_alloc", ["uint64_t bytes", "void** memory"], "bytes, memory"),
            self._call("memory_free", ["void* memory"], "memory", result="void"),
            self._call("memory_upload", copy, "to, true, from, false, bytes", "memory_copy"),
            self._call("memory_download", copy, "to, false, from, true, bytes", "memory_copy"),
            self._call("memory_copy", copy, "to, true, from, true, bytes"),
            self._call("memory_fill", ["void* memory", "uint8_t value", "uint64_t bytes"], "memory, value, bytes"),
        ]
        self.stream_calls = [
            self._call("stream_create", ["void** stream"], "stream"),
            self._call("stream_wait", ["void* stream"], "stream"),
            self._call("stream_destroy", ["void* stream"], "stream", result="void"),
        ]
        kernel, counts = ["int kernel", self._launch], ["int* per_multiprocessor", "int* resident"]
        self.kernel_calls = [
            self._call("kernel_launch", [*kernel, "void** arguments"], "kernel, ours(launch), arguments"),
            self._call("kernel_occupancy", [*kernel, *counts], "kernel, ours(launch), per_multiprocessor, resident"),
        ]
        place = ["int variable", "void** address"]
        self.variable_calls = [self._call("variable_locate", place, "variable, address")] * bool(self.accessors)
        self._check_names(package, functions)

    def _call(self, name: str, parameters: list[str], arguments: str, to: str = "", result: str = "int") -> Call:
        if result == "void":
            return Call(result, name, [self._context, *parameters], f"{name}(ours(context), {arguments})")
        forwarded = f"{to or name}(ours(context), {arguments}, ours(error))"
        return Call(result, name, [self._context, *parameters, self._error], forwarded)

    def _launcher(self, kernel: Kernel, name: str) -> Launcher:
        name = "t_" if name == "t" else name  # NAME_launch_t is a type
        names = Names(*_TAKEN_NAMES)
        arguments = [names.fresh(flat_name(each.name) or "argument") for each in kernel.parameters]
        declared = map(self.types.declare, (each.type for each in kernel.parameters), arguments)
        return Launcher(kernel, name, [self._context, self._launch, *declared, self._error], arguments)

    def _accessor(self, variable: Variable, name: str) -> Accessor:
        type_, declare = variable.type, self.types.declare
        if not isinstance(type_, Array):
            return Accessor(variable, name, declare(Pointer(type_, True), "from"), declare(Pointer(type_), "to"))
        # C doesn't turn a float[2][3] into a const one.
        return Accessor(
            variable, name, declare(type_, "from", not isinstance(type_.element, Array)), declare(type_, "to")
        )

    def _check_names(self, package: str, functions: Iterable[str]) -> None:
        calls = self.memory_calls + self.stream_calls + self.kernel_calls + self.variable_calls
        taken = {*(call.name for call in calls), *(f"launch_{each.name}" for each in self.launchers)}
        taken |= {f"{verb}_{each.name}" for each in self.accessors for verb in ("read", "write")}
        if name := next((name for name in functions if name in taken or name in ("launch_t", "dim3_t")), None):
            raise Error(f"the function '{name}' would be {package}_{name}, which the kernels' C API has", "rename it")
