"""Python's and NumPy's values as the types that a function takes. Nothing is converted with a loss."""

import contextlib
import ctypes
import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aotpack.errors import ArgumentError
from aotpack.interface.dtypes import DTYPES, DType
from aotpack.loading import dlpack
from aotpack.loading.context import describe
from aotpack.loading.dlpack import Tensor

Array = NDArray[Any]

_MARKED_BFLOAT16 = np.dtype(np.uint16, metadata={"element": "bfloat16"})


def dtype_named(value: Any, what: str) -> DType:
    """From a DType, a name, or a NumPy type."""
    try:
        name = str(value) if str(value) in DTYPES else np.dtype(value).name
    except (TypeError, ValueError):
        name = repr(value)
    if value is None or name not in DTYPES:
        raise ArgumentError(f"{what} is {value and name}, which isn't one of {', '.join(DTYPES)}")
    return DTYPES[name]


def storage(dtype: DType) -> np.dtype[Any]:
    """NumPy has no bfloat16 of its own, so we hold its bits."""
    return np.dtype("uint16" if dtype is DType.BFLOAT16 else dtype.value)


def marked_storage(dtype: DType) -> np.dtype[Any]:
    """As `storage`, but `element_name` can tell bfloat16's bits from uint16."""
    return _MARKED_BFLOAT16 if dtype is DType.BFLOAT16 else storage(dtype)


def element_name(dtype: np.dtype[Any]) -> str:
    return "bfloat16" if dtype.metadata == _MARKED_BFLOAT16.metadata else dtype.name


def is_literal(value: object) -> bool:
    """Whether it's made of Python's own numbers, which have no element type to respect."""
    if isinstance(value, list | tuple | range):
        return all(map(is_literal, value))
    return isinstance(value, int | float)


def refuse_masks(value: object, what: str) -> None:
    """NumPy's conversions drop a mask, and the values under it would count."""
    if isinstance(value, np.ma.MaskedArray):
        hint = "pass its filled() or compressed(); or its data, if the masked values should count"
        raise ArgumentError(f"{what} has a mask, which a function can't see", hint)
    for item in value if isinstance(value, list | tuple) else ():
        refuse_masks(item, what)


def shared_array(value: Any, what: str) -> Array | None:
    """The value's own memory, where it offers that through DLPack or the buffer protocol."""
    refuse_masks(value, what)
    if isinstance(value, np.ndarray):
        return value
    if hasattr(value, "__dlpack__") and dlpack.gpu_of(value) is None:
        region = dlpack.borrow(value, what)
        return region.as_array().view(marked_storage(region.dtype))
    with contextlib.suppress(TypeError, ValueError):
        return None if isinstance(value, np.generic) else np.asarray(memoryview(value))
    return None


def as_output(value: Any, name: str) -> Array:
    array = shared_array(value, f"'{name}'")
    if array is None:
        needed = "an array, or offer DLPack or the buffer protocol"
        raise ArgumentError(f"the output '{name}' is a {type(value).__name__}, and must be {needed}")
    if not array.flags.writeable or not is_describable(array):
        raise ArgumentError(f"the output '{name}' must be writable, aligned, and in this machine's byte order")
    return array


def as_array(value: Any, what: str) -> Array:
    """The value itself where the C API can describe its layout, else a copy with the same elements."""
    shared = shared_array(value, what)
    try:
        array = np.asanyarray(value) if shared is None else shared
    except (TypeError, ValueError, RuntimeError) as problem:
        raise ArgumentError(f"{what} isn't an array: {problem}") from None
    refuse_masks(array, what)
    if array.dtype.name not in DTYPES:
        found = f"an array of {array.dtype}" if isinstance(value, np.ndarray) else f"a {type(value).__name__}"
        raise ArgumentError(f"{what} is {found}, and must be an array of one of {', '.join(DTYPES)}")
    return array if is_describable(array) else array.astype(array.dtype.newbyteorder("="), order="C")


def is_describable(array: Array) -> bool:
    return array.dtype.isnative and array.flags.aligned and all(step % array.itemsize == 0 for step in array.strides)


def host_tensor(array: Array, dtype: DType) -> Tensor:
    return describe(dtype, array.shape, [step // array.itemsize for step in array.strides], array.ctypes.data)


def from_literal(value: Any, dtype: DType, what: str) -> Array:
    items = np.array(value, dtype=object)
    if any(not isinstance(item, int | float) for item in items.flat):
        raise ArgumentError(f"{what} has rows of different lengths")
    converted = [scalar(item, dtype, f"an element of {what}" if items.ndim else what) for item in items.flat]
    if dtype is DType.BFLOAT16:
        return (np.array(converted, np.float32).view(np.uint32) >> 16).astype(np.uint16).reshape(items.shape)
    return np.array(converted, dtype.value).reshape(items.shape)


def c_param(value: Any, dtype: DType, what: str) -> Any:
    number = scalar(value, dtype, what)
    if dtype.size < 4:
        return ctypes.c_int32(int(number))  # as C's callers do: clang's code relies on the upper bits
    return np.ctypeslib.as_ctypes_type(storage(dtype))(number)


def scalar(value: Any, dtype: DType, what: str) -> int | float:
    """A float rounds to a float type, as a literal does in C. Any other number must be held exactly."""
    refuse_masks(value, what)
    number = value.item() if isinstance(value, np.generic | np.ndarray) and value.ndim == 0 else value
    if not isinstance(number, numbers.Real):
        raise ArgumentError(f"{what} is a {type(value).__name__}, and must be a number of type {dtype}")
    if not dtype.is_float:
        low, high = dtype.limits
        if not (low <= number <= high and number % 1 == 0):  # type: ignore[operator]
            raise ArgumentError(f"{what} is {number}, and must be a whole number from {low} to {high} ({dtype})")
        return int(number)  # type: ignore[call-overload, no-any-return]
    try:
        rounded = _rounded(float(number), dtype)
    except OverflowError:
        raise ArgumentError(f"{what} is {number}, and {dtype} ends at {dtype.largest_float:g}") from None
    if isinstance(number, int) and rounded != number:
        raise ArgumentError(f"{what} is {number}, which {dtype} can't hold exactly", "pass a float to have it rounded")
    return rounded


def _rounded(number: float, dtype: DType) -> float:
    if not math.isfinite(number):
        return number
    precision, max_exponent = dtype.float_format
    last_place = max(math.frexp(number)[1], 2 - max_exponent) - precision
    rounded = math.ldexp(round(math.ldexp(number, -last_place)), last_place)
    if abs(rounded) > dtype.largest_float:
        raise OverflowError
    return math.copysign(rounded, number)
