"""Tensors that stay on the device between calls."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from aotpack.dtypes import MAX_SIZE, DType
from aotpack.errors import ArgumentError
from aotpack.loading import values
from aotpack.loading.context import Context, Tensor, describe


class Memory:
    """One allocation, freed when the last array that views it is gone."""

    def __init__(self, context: Context, dtype: DType, count: int) -> None:
        self.context = context
        self.count = count
        self.tensor = describe(dtype, [count])
        context.allocate(self.tensor, owner=self)


@dataclass(frozen=True, eq=False)
class DeviceArray:
    memory: Memory = field(repr=False)
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements
    offset: int = 0  # in elements, from the start of the allocation

    def download(self) -> values.Array:
        array = np.empty(self.shape, self.dtype)
        dtype = DType(self.dtype.name)
        self.memory.context.call("tensor_copy", values.host_tensor(array, dtype), self.tensor(dtype))
        return array

    def view(self, shape: Sequence[int], strides: Sequence[int] | None = None, offset: int = 0) -> "DeviceArray":
        """The same memory in another layout. Strides and the offset from this array's start are in elements."""
        shape = _shape(shape)
        strides = _dense_strides(shape) if strides is None else tuple(map(operator.index, strides))
        if len(strides) != len(shape):
            raise ArgumentError(f"the view has {len(shape)} dimensions and {len(strides)} strides")
        start = self.offset + operator.index(offset)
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

    def tensor(self, dtype: DType) -> Tensor:
        whole = self.memory.tensor
        address = (whole.data or 0) + self.offset * dtype.size
        return describe(dtype, self.shape, self.strides, address, (whole.device_type, whole.device_index))


def empty(context: Context, shape: Sequence[int], dtype: Any) -> DeviceArray:
    shape = _shape(shape)
    element = values.dtype_named(dtype, "the dtype")
    numpy_dtype = values.storage(element) if isinstance(dtype, str | DType) else np.dtype(dtype).newbyteorder("=")
    if math.prod(shape) > MAX_SIZE:
        raise ArgumentError(f"the shape {list(shape)} has more than 2^40 elements")
    return DeviceArray(Memory(context, element, math.prod(shape)), numpy_dtype, shape, _dense_strides(shape))


def upload(context: Context, value: Any) -> DeviceArray:
    array = values.as_array(value, "the array")
    uploaded = empty(context, array.shape, array.dtype)
    dtype = DType(array.dtype.name)
    context.call("tensor_copy", uploaded.tensor(dtype), values.host_tensor(array, dtype))
    return uploaded


def _shape(shape: Sequence[int]) -> tuple[int, ...]:
    extents = tuple(map(operator.index, shape))
    if not all(0 <= extent <= MAX_SIZE for extent in extents):
        raise ArgumentError(f"the shape is {list(extents)}, and each dimension must be from 0 to 2^40")
    return extents


def _dense_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
