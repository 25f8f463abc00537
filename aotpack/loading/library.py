"""What `aotpack.load` returns."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

from aotpack.errors import did_you_mean
from aotpack.loading import device_array
from aotpack.loading.context import Context
from aotpack.loading.device_array import DeviceArray
from aotpack.loading.documentation import usage
from aotpack.loading.function import Function
from aotpack.signature import Signature


class Library:
    """A package, open on a device. Its functions are attributes, and items by name.

    A function hides a method of the same name, as a morphological `close` would. `Library.close(library)` still works.
    """

    def __init__(self, context: Context, signatures: Iterable[Signature]) -> None:
        functions = {signature.name: Function(context, signature) for signature in signatures}
        vars(self).update(functions)
        self.__context = context
        self.__functions = functions
        lines = (usage(function.signature) for function in functions.values())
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

    def close(self) -> None:
        """Frees all that is on the device, except arrays shared through DLPack. Closing again does nothing."""
        self.__context.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.__context.close()

    def __iter__(self) -> Iterator[str]:
        return iter(self.__functions)

    def __getitem__(self, name: str) -> Function:
        return self.__functions[name]

    def __getattr__(self, name: str) -> Function:
        functions = vars(self).get("_Library__functions", ())
        hint = did_you_mean(name, functions) or f"it has {', '.join(functions)}"
        raise AttributeError(f"the package has no function '{name}'; {hint}")

    def __repr__(self) -> str:
        return f"<aotpack library of {', '.join(self)} on {self.__context.device}>"
