"""What `aotpack.load` returns."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

from aotpack.errors import did_you_mean
from aotpack.interface.kernel_names import declaration
from aotpack.interface.kernels import Interface
from aotpack.interface.signature import Signature
from aotpack.loading import device_array
from aotpack.loading.context import Context
from aotpack.loading.device_array import DeviceArray
from aotpack.loading.documentation import usage
from aotpack.loading.function import Function
from aotpack.loading.kernels import ByName, Kernel, Variables
from aotpack.loading.marshalling import numpy_dtype


class Library:
    """A package, open on a device. Its functions and hand-written kernels are attributes, and items by name.

    A function hides a method of the same name, as a morphological `close` would. `Library.close(library)` still works.
    """

    def __init__(self, context: Context, signatures: Iterable[Signature], interface: Interface | None = None) -> None:
        interface = interface or Interface()
        kernels = ByName(interface.kernels, [Kernel(context, at, each) for at, each in enumerate(interface.kernels)])
        self.kernels = kernels  # all of them, though a function may have one's name
        self.variables = Variables(context, interface.variables)
        self.types = {struct.name: numpy_dtype(struct) for struct in interface.structs}
        functions = {signature.name: Function(context, signature) for signature in signatures}
        self.__context = context
        self.__functions: dict[str, Any] = {**kernels, **functions}
        vars(self).update(self.__functions)
        lines = [usage(function.signature) for function in functions.values()]
        lines += (f"{name}[grid, block]: {declaration(kernel.description)}" for name, kernel in kernels.items())
        self.__doc__ = "\n    ".join([f"A package that is open on {context.device}. Its functions:", *lines])

    def device(self) -> str:
        """Which device is open, as in "hip:0 AMD Radeon RX 6700 XT (gfx1031)"."""
        return self.__context.device

    def upload(self, array: Any) -> DeviceArray:
        """A dense copy on the device."""
        return device_array.upload(self.__context, array)

    def empty(self, shape: int | Sequence[int], dtype: Any) -> DeviceArray:
        """A dense array on the device, with nothing written to it."""
        return device_array.empty(self.__context, shape, dtype)

    def wait(self) -> None:
        """Waits for the calls that are queued on `stream`, and raises the error of one that failed."""
        self.__context.call("context_wait")

    def close(self) -> None:
        """Frees all that is on the device, except arrays shared through DLPack. Closing again does nothing."""
        self.__context.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.__context.close()

    def __iter__(self) -> Iterator[str]:
        return iter(self.__functions)

    def __getitem__(self, name: str) -> Any:
        return self.__functions[name]

    def __getattr__(self, name: str) -> Any:
        functions = vars(self).get("_Library__functions", ())
        hint = did_you_mean(name, functions) or f"it has {', '.join(functions)}"
        raise AttributeError(f"the package has no function '{name}'; {hint}")

    def __repr__(self) -> str:
        return f"<aotpack library of {', '.join(self)} on {self.__context.device}>"
