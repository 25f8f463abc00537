"""A package's C API through ctypes: the same calls that a plugin makes."""

import contextlib
import ctypes
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from aotpack.errors import ArgumentError, DeviceError, DeviceFaultError, Error, NoDeviceError, OutOfMemoryError
from aotpack.interface.dtypes import DType
from aotpack.loading import forking
from aotpack.loading.dlpack import GPU_TYPES, HOST, Device, Tensor

_ERRORS: dict[int, type[Error]] = {
    1: ArgumentError,
    2: NoDeviceError,
    3: OutOfMemoryError,
    4: DeviceFaultError,
    6: ArgumentError,
}
_ErrorText = ctypes.c_char * 2048


def describe(
    dtype: DType,
    shape: Sequence[int],
    strides: Sequence[int] | None = None,
    address: int = 0,
    device: Device = HOST,
) -> Tensor:
    numbers = ctypes.c_int64 * len(shape)
    c_strides = None if strides is None else numbers(*strides)
    return Tensor(address, *device, len(shape), dtype.dlpack_code, dtype.bits, 1, numbers(*shape), c_strides, 0)


class Context:
    """A package's library, open on one device. ctypes releases the GIL for each call."""

    def __init__(self, library: Path, name: str, device: str, stream: int | None = None) -> None:
        try:
            self._library = ctypes.CDLL(str(library))
        except OSError as problem:
            raise Error(f"can't load {library}: {problem}", "build the package again") from None
        self._name = name
        self._handle = ctypes.c_void_p()
        self._shared = forking.shared_by(device)
        self._idle = threading.Condition()
        self._calls = 0
        self._closed = False
        self._allocations: dict[int, Tensor] = {}  # by id
        self._lent: set[int] = set()  # those that another library may be using
        self.stream = stream

        encoded, handle = device.encode(errors="replace"), ctypes.byref(self._handle)
        with self._shared.entered():
            if stream is None:
                self._checked("context_open", encoded, handle)
            else:
                self._checked("context_open_on_stream", encoded, ctypes.c_void_p(stream), handle)
            forking.note_open(self._shared)
        self._close = _finalizer(self, self._shared.releasing(self._symbol("context_close", None)), self._handle)
        self.device: str = self._symbol("context_describe", ctypes.c_char_p)(self._handle).decode(errors="replace")
        prefix, _, index = self.device.split()[0].partition(":")
        self.dlpack_device = (GPU_TYPES[prefix], int(index)) if index else HOST

    def call(self, function: str, *arguments: Any) -> None:
        with self._in_use():
            words = (ctypes.byref(value) if isinstance(value, Tensor) else value for value in arguments)
            self._checked(function, self._handle, *words)

    def allocate(self, tensor: Tensor, owner: object) -> None:
        """Sets the tensor's data and device. The memory lasts as long as both `owner` and the context."""
        with self._in_use():
            self.call("tensor_alloc", tensor)
            self._allocations[id(tensor)] = tensor
            _finalizer(owner, self._shared.releasing(self._free), tensor)

    def lend(self, tensor: Tensor) -> None:
        """From now on the allocation lasts as long as its owner, even if we are closed."""
        with self._in_use():
            self._lent.add(id(tensor))

    def close(self) -> None:
        """Waits for other threads' calls, then frees everything on the device that hasn't been lent."""
        try:
            if self.stream is not None and not self._closed:
                with contextlib.suppress(DeviceError):  # a lost device must still close
                    self.call("context_wait")  # the last chance to hear of a queued call's bad index
        finally:
            self._shared.releasing(Context._release)(self)

    def _release(self) -> None:
        with self._idle:
            self._closed = True
            self._idle.wait_for(lambda: self._calls == 0)
            for tensor in self._allocations.copy().values():
                if id(tensor) not in self._lent:
                    self._free(tensor)
            self._close_if_unused()

    def _free(self, tensor: Tensor) -> None:
        with self._idle:
            if self._allocations.pop(id(tensor), None) is not None:
                self._symbol("tensor_free", None)(self._handle, ctypes.byref(tensor))
                self._lent.discard(id(tensor))
                self._close_if_unused()

    def _close_if_unused(self) -> None:
        if self._closed and self._calls == 0 and not self._allocations:
            self._close()

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        with self._shared.entered():
            with self._idle:
                if self._closed:
                    raise ArgumentError("the package has been closed", "load it again")
                self._calls += 1
            try:
                yield
            finally:
                with self._idle:
                    self._calls -= 1
                    self._idle.notify_all()

    def _checked(self, function: str, *arguments: Any) -> None:
        error = _ErrorText()
        if status := self._symbol(function, ctypes.c_int)(*arguments, error):
            message, _, hint = error.value.decode(errors="replace").partition("\n  ")
            raise _ERRORS.get(status, DeviceError)(message, hint or None)

    def _symbol(self, function: str, result: Any) -> Any:
        try:
            symbol = self._library[f"{self._name}_{function}"]
        except AttributeError:
            raise Error(f"the library has no {self._name}_{function}", "build the package again") from None
        symbol.restype = result
        return symbol


def _finalizer(owner: object, release: Any, argument: object) -> Callable[[], object]:
    finalizer = weakref.finalize(owner, release, argument)
    # At exit the driver's own threads may be gone, and a call into it would hang.
    finalizer.atexit = False
    return finalizer
