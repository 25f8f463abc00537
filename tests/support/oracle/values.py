"""Typed values, their doubt, and conversions."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

INTEGERS = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
FLOATS = ("float16", "bfloat16", "float32", "float64")
TYPES = ("bool", *INTEGERS, *FLOATS)


@dataclass(frozen=True)
class Value:
    data: np.ndarray  # bfloat16 is held in float32
    type: str
    doubt: np.ndarray | float = 0.0  # infinite where nothing is known
    literal: np.ndarray | None = None  # for a literal or a read of a constant: every Python number that it may be
    reach: tuple[int, int] | None = None  # an integer's range, where that is less than its type's
    chosen: bool = False  # whether aotpack chose its type
    bare: bool = False  # whether a bare param is in it, and no declared float
    loose: "Callable[[str], Value] | None" = None  # gives a float of literals and bare params alone, in any type
    source_bits: int = 0  # of the widest tensor of 32- or 64-bit integers that it comes from
    unsigned: str | None = None  # its operands' type, if all were unsigned

    @property
    def is_float(self):
        return self.type in FLOATS

    @property
    def range(self):
        if self.literal is not None:
            numbers = [*self.literal.flat] + [0] * bool(self.literal.ndim)
            return min(numbers), max(numbers)
        return self.reach or tuple(map(int, limits(self.type)))

    @property
    def is_chosen(self):
        is_small = not self.is_float and storage(self.type).itemsize < 4
        return self.chosen or is_small or self.is_untyped

    @property
    def is_untyped(self):
        return self.literal is not None or self.loose is not None

    def number(self):
        """The Python number, for a literal or a scalar constant."""
        return self.literal.item() if self.literal is not None and self.literal.ndim == 0 else None


def storage(type):
    return np.dtype("float32" if type == "bfloat16" else type)


def from_array(array, type):
    array = np.asarray(array)
    if type == "bfloat16" and array.dtype == np.uint16:
        array = np.asarray(array.astype(np.uint32) << np.uint32(16)).view(np.float32)
    return as_tensor(Value(array.astype(storage(type)), type))


def declared(value):
    """With nothing known of it but its type."""
    return Value(value.data, value.type, value.doubt, unsigned=value.type if value.type.startswith("uint") else None)


def as_tensor(value):
    bits = 8 * storage(value.type).itemsize
    return replace(declared(value), source_bits=bits if bits >= 32 and not value.is_float else 0)


def to_array(value):
    data = np.array(value.data)
    return np.asarray(data.view(np.uint32) >> 16).astype(np.uint16) if value.type == "bfloat16" else data


def constant(numbers):
    """Its data keeps full precision until `convert` gives it a type."""
    numbers = np.array(numbers, object)
    if numbers.size and all(isinstance(number, bool) for number in numbers.flat):
        return Value(numbers.astype(bool), "bool")
    if not all(isinstance(number, int) for number in numbers.flat):
        return Value(numbers.astype(np.float64), "float32", literal=numbers)
    type = next((type for type in ("int32", "int64", "uint64") if holds(type, *numbers.flat)), "float64")
    return Value(numbers.astype(type), type, literal=numbers)


def limits(type):
    if type == "bool":
        return False, True
    if type in INTEGERS:
        return np.iinfo(type).min, np.iinfo(type).max
    largest = 255 * 2.0**120 if type == "bfloat16" else float(np.finfo(type).max)
    return -largest, largest


def holds(type, *numbers):
    low, high = map(int, limits(type))
    return all(low <= number <= high for number in numbers)


def widened(type):
    return "float32" if type in FLOATS[:2] else "int32" if storage(type).itemsize < 4 else type


def distance(a, b):
    """As float64: zero for the same number or two NaNs, and infinite between a NaN and a number."""
    if a.dtype.kind != "f":
        return np.asarray(np.maximum(a, b).astype(np.uint64) - np.minimum(a, b).astype(np.uint64), np.float64)
    gap = np.abs(a.astype(np.float64) - b)
    return np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0.0, np.where(np.isnan(gap), np.inf, gap))


def apply(function, type, *operands):
    """A function that is monotonic in each operand is at its furthest where they are at the ends of their doubt."""
    data = np.asarray(function(*(operand.data for operand in operands)))
    assert data.dtype == storage(type), (function, data.dtype, type)
    doubt, ends = 0.0, []
    for operand in operands:
        ends.append([operand.data])
        if np.any(operand.doubt):
            doubt = doubt + np.where(np.isinf(operand.doubt) if operand.is_float else operand.doubt > 0, np.inf, 0)
            if operand.is_float:
                moved = (operand.data.astype(np.float64) + sign * operand.doubt for sign in (-1, 1))
                ends[-1] = [np.where(operand.doubt > 0, end, operand.data).astype(operand.data.dtype) for end in moved]
    if any(len(pair) > 1 for pair in ends):
        for corner in itertools.product(*ends):
            doubt = np.maximum(doubt, distance(np.asarray(function(*corner)), data))
    return Value(data, type, doubt)


def doubted(value, more):
    return replace(value, doubt=value.doubt + more)


def convert(value, type, rounding=np.trunc):
    if value.loose:
        value = value.loose(widened(type) if type in FLOATS else value.type)
    if value.type == type and value.literal is None:
        return Value(value.data, type, value.doubt)
    result = apply(lambda data: _converted(data, type, rounding), type, value)
    if type == "bool" and value.is_float:
        return doubted(result, np.where((value.doubt > 0) & (value.doubt >= np.abs(value.data)), np.inf, 0))
    return result


def _converted(data, type, rounding):
    if type == "bool":
        return data != 0
    if type == "bfloat16":
        wide = data.astype(np.longdouble)
        step = np.maximum(np.frexp(wide)[1] - 8, -133)
        return np.ldexp(np.rint(np.ldexp(wide, -step)), step).astype(np.float32)
    if type in FLOATS or data.dtype == bool:
        return data.astype(type)
    low, high = limits(type)
    if data.dtype.kind != "f":
        own = np.iinfo(data.dtype)
        return np.clip(data, data.dtype.type(max(low, own.min)), data.dtype.type(min(high, own.max))).astype(type)
    whole = np.maximum(rounding(np.nan_to_num(data.astype(np.float64))), float(low))
    over = whole >= float(high + 1)
    return np.where(over, np.array(high, type), np.where(over, 0, whole).astype(type))
