"""Calls a compiled pipeline on PyTorch's tensors, in its context and on its default stream."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from ctypes import CFUNCTYPE, POINTER, c_bool, c_int, c_int32, c_uint8, c_uint16, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from torch import Tensor

from benchmarks.speed import measuring
from benchmarks.speed.results import Case
from benchmarks.speed.timing import microseconds

_DEVICE_DIRTY = 2


class _Buffer(ctypes.Structure):
    """halide_buffer_t."""

    _fields_ = (
        *(("device", c_uint64), ("device_interface", c_void_p), ("host", c_void_p), ("flags", c_uint64)),
        *(("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16), ("dimensions", c_int32)),
        *(("dim", POINTER(c_int32)), ("padding", c_void_p)),
    )


@CFUNCTYPE(c_int, c_void_p, POINTER(c_void_p), c_bool)  # type: ignore[untyped-decorator]
def _acquire_context(_user: int, context: Any, _create: bool) -> int:
    return int(_driver().cuCtxGetCurrent(context))


_release_context = CFUNCTYPE(c_int, c_void_p)(lambda _user: 0)


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def bind(path: Path, tensors: Sequence[Tensor], device: str) -> Callable[[], None]:
    library, buffers = ctypes.CDLL(str(path.absolute())), []
    if device == "cuda":
        library.halide_set_cuda_acquire_context(_acquire_context)
        library.halide_set_cuda_release_context(_release_context)
        library.halide_reuse_device_allocations(None, True)
        library.halide_cuda_device_interface.restype = c_void_p
    for tensor in tensors:
        axes = [
            field for axis in reversed(range(tensor.dim())) for field in (0, tensor.size(axis), tensor.stride(axis), 0)
        ]
        code = 2 if tensor.dtype.is_floating_point else 0 if tensor.dtype.is_signed else 1
        buffer = _Buffer(code=code, bits=8 * tensor.element_size(), lanes=1, dimensions=tensor.dim())
        buffer.dim = (c_int32 * len(axes))(*axes)
        if device == "cuda":
            buffer.device, buffer.flags = tensor.data_ptr(), _DEVICE_DIRTY
            buffer.device_interface = library.halide_cuda_device_interface()
        else:
            buffer.host = tensor.data_ptr()
        buffers.append(ctypes.byref(buffer))

    def call() -> None:
        if status := library.pipeline(*buffers):
            raise RuntimeError(f"Halide's error {status}")

    return call


def measure(package: Path, device: str, case: Case, path: Path) -> float:
    """Only a right result is timed."""
    library = measuring.library_of(package, device)
    inputs, outputs = measuring.tensors_of(library, device, case)
    call = bind(path, [*inputs, *outputs], device)
    call()
    if problem := measuring.first_difference(library, case, inputs, outputs):
        raise RuntimeError(problem)
    return microseconds(call, device)
