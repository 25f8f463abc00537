"""The copies alone: frames to the GPU and back through the C API, with no kernel and no VapourSynth."""

import ctypes
import threading
from pathlib import Path
from typing import Any

import numpy as np

from .footage import Frame, function_rate

_CPU, _UNSIGNED = 1, 1


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint8 * 4),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    )


class Copies:
    def __init__(self, package: Path, device: str) -> None:
        self._library = ctypes.CDLL(str(package.absolute() / "libgallery.so"))
        self._context = ctypes.c_void_p()
        self._call("context_open", device.encode(), ctypes.byref(self._context))
        self._library.gallery_context_describe.restype = ctypes.c_char_p
        self.device: str = self._library.gallery_context_describe(self._context).decode()

    def rate(self, frames: list[Frame], threads: int) -> float:
        """A frame's planes go as one block, which is the least work. The memory is the context's until it ends."""
        blocks = [np.concatenate([plane.ravel() for plane in frame]) for frame in frames]
        results = [np.ones_like(block) for block in blocks]
        own = threading.local()

        def tensor(address: int | None) -> Any:
            shape = ctypes.pointer(ctypes.c_int64(blocks[0].size))
            return ctypes.byref(_Tensor(address, (_CPU, 0), 1, (_UNSIGNED, 8, 1, 0), shape))

        sources, targets = ([tensor(block.ctypes.data) for block in each] for each in (blocks, results))

        def there_and_back(number: int) -> None:
            if not hasattr(own, "on_device"):
                own.on_device = tensor(None)
                self._call("tensor_alloc", self._context, own.on_device)
            self._call("tensor_copy", self._context, own.on_device, sources[number])
            self._call("tensor_copy", self._context, targets[number], own.on_device)

        rate = function_rate(there_and_back, threads)
        if not np.array_equal(results[0], blocks[0]):
            raise RuntimeError("a frame came back changed")
        return rate

    def _call(self, name: str, *arguments: object) -> None:
        error = ctypes.create_string_buffer(2048)
        if getattr(self._library, f"gallery_{name}")(*arguments, error):
            raise RuntimeError(error.value.decode())
