"""Tensors that stay on the device between calls."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from aotpack.errors import ArgumentError
from aotpack.interface.dtypes import MAX_SIZE, DType
from aotpack.loading import dlpack, values
from aotpack.loading.context import Context, describe
from aotpack.loading.dlpack import Tensor
from aotpack.system.arguments import wrong_type


class Memory:
    """One allocation, freed when the last array that views it is gone."""

    def __init__(self, context: Context, dtype: DType, count: int) -> None:
        self.context = context
        self.count = count
        self.tensor = describe(dtype, [count])
        context.allocate(self.tensor, owner=self)
        self.address: int = self.tensor.data or 0


@dataclass(frozen=True)
class BorrowedMemory:
    """Another library's tensor, for the length of one call."""

    context: Context
    region: dlpack.Region

    @property
    def address(self) -> int:
        return self.region.address


@dataclass(frozen=True, eq=False)
class DeviceArray:
    memory: Memory | BorrowedMemory = field(repr=False)
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements
    offset: int = 0  # in elements, from the start of the allocation

    def download(self) -> values.Array:
        array = np.empty(self.shape, self.dtype.type)
        copy(self.memory.context, array, self)
        return array

    def view(self, shape: int | Sequence[int], strides: Sequence[int] | None = None, offset: int = 0) -> "DeviceArray":
        """The same memory in another layout. Strides and the offset from this array's start are in elements."""
        assert isinstance(self.memory, Memory)
        shape = _shape(shape)
        strides = _dense_strides(shape) if strides is None else _integers(strides, "`strides`")
        if len(strides) != len(shape):
            raise ArgumentError(f"the view has {len(shape)} dimensions and {len(strides)} strides")
        if not isinstance(offset, int | np.integer):
            raise wrong_type(offset, "the offset", "an integer")
        start = self.offset + int(offset)
        reaches = [(extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)]
        low, high = (start + sum(end(reach, 0) for reach in reaches) for end in (min, max))
        if 0 in shape:
            start = 0
        elif low < 0 or high >= self.memory.count:
            raise ArgumentError(f"the view reaches elements {low} to {high} of an allocation of {self.memory.count}")
        return replace(self, shape=shape, strides=strides, offset=start)

    def __getitem__(self, key: Any) -> "DeviceArray":
        parts = key if isinstance(key, tuple) else (key,)
        kinds = slice | int | np.integer | None | type(...)
        if not all(isinstance(part, kinds) and not isinstance(part, bool) for part in parts):
            raise ArgumentError("a device array can be indexed only by integers, slices, None and ...")
        # NumPy works out the layout on a model of one-byte elements, which is never read.
        model = np.lib.stride_tricks.as_strided(np.empty(1, np.uint8), self.shape, self.strides, writeable=False)
        part = model[parts if ... in parts else (*parts, ...)]
        return self.view(part.shape, part.strides, part.ctypes.data - model.ctypes.data)

    def __array__(self, *_: Any, **__: Any) -> values.Array:
        raise TypeError("a device array is in the device's memory: call its download()")

    def __dlpack_device__(self) -> dlpack.Device:
        return self.memory.context.dlpack_device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: dlpack.Device | None = None,
        copy: bool | None = None,
    ) -> object:
        assert isinstance(self.memory, Memory)
        context, device = self.memory.context, self.__dlpack_device__()
        if copy or (dl_device is not None and tuple(map(int, dl_device)) != device):
            raise BufferError("a device array is shared only in place: call its download() for a copy")
        if context.stream is not None and stream not in (-1, dlpack.stream_number(device, context.stream)):
            context.call("context_wait")
        context.lend(self.memory.tensor)
        dtype = DType(values.element_name(self.dtype))
        return dlpack.lend(dlpack.Region(self, self._address, dtype, self.shape, self.strides), device, max_version)

    @property
    def has_dense_rows(self) -> bool:
        """Whether kernels can use it in place."""
        return not self.shape or 0 in self.shape or self.shape[-1] == 1 or self.strides[-1] == 1

    def tensor(self, dtype: DType) -> Tensor:
        return describe(dtype, self.shape, self.strides, self._address, self.__dlpack_device__())

    @property
    def _address(self) -> int:
        return self.memory.address + self.offset * self.dtype.itemsize


AnyArray = values.Array | DeviceArray


def on_device(context: Context, value: Any, what: str) -> DeviceArray | None:
    """A view of any library's GPU tensor, with our stream made to wait for its. None for anything else."""
    if isinstance(value, DeviceArray):
        if value.memory.context is not context:
            raise ArgumentError(f"{what} was made by another load()", "download it, or upload it with this one")
        return value
    device = dlpack.gpu_of(value)
    if device is None:
        return None
    if device != context.dlpack_device:
        raise ArgumentError(
            f"{what} is on {dlpack.describe_device(device)}, and the package is open on {context.device}"
        )
    # Our own streams wait for the default one.
    region = dlpack.borrow(value, what, dlpack.stream_number(device, context.stream))
    strides = _dense_strides(region.shape) if region.strides is None else region.strides
    return DeviceArray(BorrowedMemory(context, region), values.marked_storage(region.dtype), region.shape, strides)


def empty(context: Context, shape: int | Sequence[int], dtype: Any) -> DeviceArray:
    shape = _shape(shape)
    element = values.dtype_named(dtype, "the dtype")
    by_name = isinstance(dtype, str | DType)
    numpy_dtype = values.marked_storage(element) if by_name else np.dtype(dtype).newbyteorder("=")
    if math.prod(shape) > MAX_SIZE:
        raise ArgumentError(f"the shape {list(shape)} has more than 2^40 elements")
    return DeviceArray(Memory(context, element, math.prod(shape)), numpy_dtype, shape, _dense_strides(shape))


def upload(context: Context, value: Any) -> DeviceArray:
    array = on_device(context, value, "the array") or values.as_array(value, "the array")
    uploaded = empty(context, array.shape, array.dtype)
    copy(context, uploaded, array)
    return uploaded


def copy(context: Context, to: AnyArray, source: AnyArray) -> None:
    """Between any layouts of one shape and type."""
    dtype = DType(to.dtype.name)
    # The C API wants a last stride of 1 on the device, which a further axis of one element has.
    spread = any(isinstance(array, DeviceArray) and not array.has_dense_rows for array in (to, source))

    def tensor(array: AnyArray) -> Tensor:
        if not isinstance(array, DeviceArray):
            return values.host_tensor(array[..., None] if spread else array, dtype)
        return (replace(array, shape=(*array.shape, 1), strides=(*array.strides, 1)) if spread else array).tensor(dtype)

    context.call("tensor_copy", tensor(to), tensor(source))


def _integers(given: int | Sequence[int], what: str) -> tuple[int, ...]:
    try:
        return (int(given),) if isinstance(given, int | np.integer) else tuple(map(operator.index, given))
    except TypeError:
        raise wrong_type(given, what, "an integer or a list of integers") from None


def _shape(shape: int | Sequence[int]) -> tuple[int, ...]:
    extents = _integers(shape, "the shape")
    if not all(0 <= extent <= MAX_SIZE for extent in extents):
        raise ArgumentError(f"the shape is {list(extents)}, and each dimension must be from 0 to 2^40")
    return extents


def _dense_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
