"""DLPack's capsules, read and written with ctypes. Nothing here touches a tensor's elements."""

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aotpack.errors import ArgumentError
from aotpack.interface.dtypes import DType

Device = tuple[int, int]  # DLPack's type and index

HOST = (1, 0)
GPU_TYPES = {"cuda": 2, "hip": 10}
_HOST_TYPES = (1, 3, 11)  # pageable, and pinned by CUDA or HIP
_READ_ONLY = 1
_DTYPES = {(dtype.dlpack_code, dtype.bits, 1): dtype for dtype in DType}


class Tensor(ctypes.Structure):
    """DLTensor, which is also the C API's tensor, and the start of a DLManagedTensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_index", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    """DLManagedTensorVersioned."""

    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", Tensor),
    )


# Prototypes of our own, since the attributes of ctypes.pythonapi are shared with every other library.
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@dataclass(frozen=True)
class Region:
    """A tensor's place in memory, and what keeps that memory alive."""

    owner: object
    address: int
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # in elements
    writable: bool = True

    @property
    def __array_interface__(self) -> dict[str, Any]:
        storage = np.dtype("uint16" if self.dtype is DType.BFLOAT16 else self.dtype.value)
        return {
            "version": 3,
            "data": (self.address or self.dtype.size, not self.writable),  # NumPy takes no null, even with no elements
            "typestr": storage.str,
            "shape": self.shape,
            "strides": None if self.strides is None else tuple(stride * self.dtype.size for stride in self.strides),
        }

    def as_array(self) -> NDArray[Any]:
        """An array that holds on to the owner. It can be read only if the memory is the host's."""
        return np.asarray(self)


def gpu_of(value: Any) -> Device | None:
    """None for whatever isn't a tensor in a device's memory."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack_device__"):
        return None
    kind, index = map(int, value.__dlpack_device__())
    return None if kind in _HOST_TYPES else (kind, index)


def describe_device(device: Device) -> str:
    prefix = next((prefix for prefix, kind in GPU_TYPES.items() if kind == device[0]), None)
    return f"{prefix}:{device[1]}" if prefix else f"a device of DLPack type {device[0]}"


def stream_number(device: Device, stream: int | None) -> int:
    """As `__dlpack__` wants it: CUDA's default stream is 1 there, and HIP's 0."""
    return stream or int(device[0] == GPU_TYPES["cuda"])


def borrow(value: Any, what: str, stream: int | None = None) -> Region:
    """The producer makes `stream` wait for its own work. The capsule is never consumed, so it frees itself."""
    try:
        try:
            capsule = value.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # older than DLPack 1.0
            capsule = value.__dlpack__(stream=stream)
        tensor, writable = _contents(capsule)
    except (BufferError, RuntimeError, TypeError, ValueError) as problem:
        raise ArgumentError(f"{what} can't be shared through DLPack: {problem}") from None
    dtype = _DTYPES.get((tensor.code, tensor.bits, tensor.lanes))
    if dtype is None:
        found = f"code {tensor.code}, {tensor.bits} bits, {tensor.lanes} lanes"
        raise ArgumentError(f"{what} has a dtype that is not supported: {found}")
    shape = tuple(tensor.shape[axis] for axis in range(tensor.ndim))
    strides = tuple(tensor.strides[axis] for axis in range(tensor.ndim)) if tensor.strides else None
    return Region(capsule, (tensor.data or 0) + tensor.byte_offset, dtype, shape, strides, writable)


def lend(region: Region, device: Device, max_version: tuple[int, int] | None) -> object:
    """NumPy makes the capsule, and we relabel it: its deleter is in C, so is safe on any thread and during exit."""
    versioned = max_version is not None and np.lib.NumpyVersion(np.__version__) >= "2.1.0"
    array = region.as_array()
    capsule = array.__dlpack__(max_version=max_version) if versioned else array.__dlpack__()
    tensor, _ = _contents(capsule)
    tensor.data = region.address
    tensor.device_type, tensor.device_index = device
    tensor.code = region.dtype.dlpack_code
    return capsule


def _contents(capsule: object) -> tuple[Tensor, bool]:
    name = _capsule_name(capsule)
    if name == b"dltensor":
        return Tensor.from_address(_capsule_pointer(capsule, name)), True
    managed = _Versioned.from_address(_capsule_pointer(capsule, b"dltensor_versioned"))
    if managed.major != 1:
        raise BufferError(f"it has version {managed.major}, and we asked for 1")
    return managed.tensor, not managed.flags & _READ_ONLY
