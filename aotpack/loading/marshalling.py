"""Python's values as the bytes that a hand-written kernel takes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from aotpack.errors import ArgumentError, did_you_mean
from aotpack.interface.kernel_names import spelling
from aotpack.interface.kernels import Array, Enum, Pointer, Scalar, Struct, Type, elements
from aotpack.loading import device_array, values
from aotpack.loading.context import Context
from aotpack.loading.device_array import DeviceArray


def numpy_dtype(type_: Type) -> np.dtype[Any]:
    match type_:
        case Scalar(dtype) | Enum(_, dtype):
            return values.storage(dtype)
        case Pointer():
            return np.dtype(np.uint64)
        case Array(element, count):
            inner = numpy_dtype(element)
            return np.dtype((inner.base, (count, *inner.shape)))
    names, offsets = [field.name for field in type_.fields], [field.offset for field in type_.fields]
    formats = [numpy_dtype(field.type) for field in type_.fields]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": type_.size})


class Marshaller:
    """For one launch. A host array gets a copy on the device, which lasts as long as this does."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._copies: dict[int, tuple[values.Array, DeviceArray]] = {}  # by the id of what the caller gave
        self._written: set[int] = set()
        self._borrowed: list[DeviceArray] = []

    @property
    def has_copies(self) -> bool:
        return bool(self._copies)

    def bytes_of(self, value: Any, type_: Type, what: str) -> bytes:
        values.refuse_masks(value, what)
        match type_:
            case Enum(values=named) if isinstance(value, str):
                if value not in dict(named):
                    raise ArgumentError(f"{what} is '{value}', and must be one of {', '.join(dict(named))}")
                return self.bytes_of(dict(named)[value], type_, what)
            case Scalar(dtype) | Enum(_, dtype):
                return values.from_literal(values.scalar(value, dtype, what), dtype, what).tobytes()
            case Pointer():
                return self._address(value, type_, what).to_bytes(8, "little")
            case Array(element, count):
                items = _items(value, count, what, type_)
                return b"".join(self.bytes_of(item, element, f"{what}[{index}]") for index, item in enumerate(items))
        return self._struct(value, type_, what)

    def copy_back(self) -> None:
        for key in self._written:
            array, copy = self._copies[key]
            array[...] = copy.download().view(array.dtype).reshape(array.shape)

    def _struct(self, value: Any, struct: Struct, what: str) -> bytes:
        if isinstance(value, np.void | np.ndarray) and value.ndim == 0 and value.dtype == numpy_dtype(struct):
            return bytes(value.tobytes())
        fields = {field.name: field for field in struct.fields}
        if not isinstance(value, Mapping):
            value = dict(zip(fields, _items(value, 1 if struct.is_union else len(fields), what, struct), strict=False))
        if unknown := [name for name in value if name not in fields]:
            hint = did_you_mean(str(unknown[0]), fields) or f"it has {', '.join(fields)}"
            raise ArgumentError(f"{what} has '{unknown[0]}', and {struct.name} doesn't", hint)
        if len(value) != (1 if struct.is_union else len(fields)):
            needed = (
                f"one of {', '.join(fields)}" if struct.is_union else ", ".join(n for n in fields if n not in value)
            )
            raise ArgumentError(f"{what} is a {struct.name}, and needs {needed}")
        data = bytearray(struct.size)
        for name, member in value.items():
            field = fields[name]
            data[field.offset : field.offset + field.type.size] = self.bytes_of(member, field.type, f"{what}.{name}")
        return bytes(data)

    def _address(self, value: Any, pointer: Pointer, what: str) -> int:
        if value is None:
            return 0
        if resident := device_array.on_device(self._context, value, what):
            _check_elements(resident.dtype, pointer, what)
            if not resident.has_dense_rows:
                raise ArgumentError(f"{what} has a last stride of {resident.strides[-1]}, and the kernel can't know")
            self._borrowed.append(resident)
            return resident.tensor(values.dtype_named(resident.dtype, what)).data or 0
        array = values.shared_array(value, what)
        if array is None:
            raise ArgumentError(f"{what} is a {type(value).__name__}, and must be an array for {spelling(pointer)}")
        _check_elements(array.dtype, pointer, what)
        if not pointer.to_const:
            if not array.flags.writeable:
                raise ArgumentError(f"{what} is read-only, and the kernel takes it as {spelling(pointer)}", "copy it")
            if any(np.shares_memory(array, self._copies[key][0]) for key in self._written - {id(value)}):
                hint = "each would be copied back over the other: upload the array, and pass views of that"
                raise ArgumentError(f"{what} overlaps another host array that the kernel may write", hint)
            self._written.add(id(value))
        if id(value) not in self._copies:
            raw = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
            self._copies[id(value)] = array, device_array.upload(self._context, raw)
        return self._copies[id(value)][1].memory.address


def _items(value: Any, count: int, what: str, type_: Type) -> Sequence[Any]:
    if not isinstance(value, list | tuple | np.ndarray) or np.isscalar(value) or getattr(value, "ndim", 1) == 0:
        needed = "a dict or a list" if isinstance(type_, Struct) else "a list"
        raise ArgumentError(f"{what} is a {type(value).__name__}, and must be {needed} for {spelling(type_)}")
    if len(value) != count:
        raise ArgumentError(f"{what} has {len(value)} values, and {spelling(type_)} has {count}")
    return list(value)


def _check_elements(dtype: np.dtype[Any], pointer: Pointer, what: str) -> None:
    """An array of float32 serves for float4, and one of bytes for any struct."""
    target = pointer.target
    fits = target is None or dtype == numpy_dtype(target).base
    if target and not fits:
        fits = {each and values.storage(each) for each in elements(target)} == {dtype}
        fits |= isinstance(target, Struct) and dtype == np.uint8
    if not fits or dtype.hasobject:
        hint = f'its layout is types["{target.name}"]' if isinstance(target, Struct) else "convert it with astype()"
        raise ArgumentError(f"{what} is an array of {dtype}, and the kernel takes {spelling(pointer)}", hint)
