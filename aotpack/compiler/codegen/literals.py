"""Types and constants in C++."""

import math

from aotpack.compiler.ir import folding
from aotpack.compiler.ir.expr import Number
from aotpack.interface.dtypes import DType

_SUFFIXES = {DType.INT32: "", DType.UINT32: "u", DType.INT64: "ll", DType.UINT64: "ull"}


def type_name(dtype: DType) -> str:
    return {DType.FLOAT32: "float", DType.FLOAT64: "double"}.get(dtype, dtype.value)


def literal(value: Number, dtype: DType, *, bare: bool = False) -> str:
    """An expression of exactly this type; with `bare`, where its neighbour gives the type, it may be a plain int."""
    if dtype is DType.BOOL:
        return "true" if value else "false"
    if dtype in (DType.FLOAT16, DType.BFLOAT16):
        return f"ap::to_{dtype}({literal(value, DType.FLOAT32)})"
    if dtype.is_float:
        return _float(float(value), dtype)
    if dtype not in _SUFFIXES:
        return f"{dtype}({value})"
    if dtype.is_signed and value == dtype.limits[0]:
        # The least value's magnitude has no literal of its type.
        return f"({value + 1}{_SUFFIXES[dtype]} - 1)"
    return f"{value}" if bare and dtype.is_signed and abs(value) < 1 << 31 else f"{value}{_SUFFIXES[dtype]}"


def table_entry(value: Number, dtype: DType) -> str:
    """Device code has no run-time initialisers, so this must be a constant expression."""
    if isinstance(value, float) and not math.isfinite(value):
        sign = "-" if value < 0 else ""
        return (
            f'{type_name(dtype)}(__builtin_nan("0"))'
            if math.isnan(value)
            else f"{sign}{type_name(dtype)}(__builtin_huge_val())"
        )
    return literal(value, dtype, bare=True)


def _float(value: float, dtype: DType) -> str:
    if math.isnan(value):
        return f"ap::quiet_nan<{type_name(dtype)}>()"
    if math.isinf(value):
        return f"{'-' if value < 0 else ''}ap::infinity<{type_name(dtype)}>()"
    if dtype is DType.FLOAT64:
        return repr(value)
    shortest = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    return f"{next(near for near in shortest if folding.fit(near, dtype) == value)!r}f"
