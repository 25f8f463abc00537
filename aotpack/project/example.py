"""The call that minimal.cpp makes: the first function, with its first types, typical sizes and default params."""

import math
from dataclasses import dataclass

from aotpack.interface import formula
from aotpack.interface.dtypes import DType
from aotpack.interface.levels import levels_of
from aotpack.interface.signature import Param, Signature, Variant
from aotpack.project import c_api
from aotpack.project.layout import Project

_HALF_ONES = {DType.FLOAT16: "0x3c00", DType.BFLOAT16: "0x3f80"}  # C++17 has neither type, so they are held as bits


@dataclass(frozen=True)
class Array:
    name: str
    dtype: DType
    shape: list[int]

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def strides(self) -> list[int]:
        return [math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))]

    @property
    def c_type(self) -> str:
        return "uint16_t" if self.dtype in _HALF_ONES else c_api.c_type(self.dtype)

    @property
    def fill(self) -> str:
        """Element i of an input. Signed integers are often indices, so they stay smallest."""
        if self.dtype in _HALF_ONES:
            return f"i % 2 * {_HALF_ONES[self.dtype]}"
        return "i % 2" if self.dtype is DType.BOOL or (self.dtype.is_integer and self.dtype.is_signed) else "i % 7"


@dataclass(frozen=True)
class Example:
    function: Signature
    variant: Variant
    sizes: dict[str, int]
    arrays: list[Array]  # inputs, then outputs
    params: list[tuple[str, str, str]]  # type, name and value


def example_call(project: Project) -> Example | None:
    """None where no function comes from a spec or a saved source: hand-written kernels need the runtime's launchers."""
    if not project.functions or project.sources[0] in project.host_sources:
        return None
    function = project.functions[0]
    variant = function.variants[0]
    sizes = {size.name: size.check if size.typical is None else size.typical for size in function.sizes}
    dtypes = function.dtypes_in(variant)
    arrays = [
        Array(tensor.name, dtypes[tensor.name], [formula.evaluate(dimension, sizes) for dimension in tensor.shape])
        for tensor in function.inputs + function.outputs
    ]
    levels = {name: level.value(dtypes, None) for name, level in levels_of(function).items()}
    params = [
        (c_api.c_type(param.dtype), param.name, _literal(_value(function, param, levels.get(param.name)), param.dtype))
        for param in function.params
    ]
    return Example(function, variant, sizes, arrays, params)


def _value(function: Signature, param: Param, level: int | None) -> float:
    bounds = c_api.bounds_of(function, param)
    choices = (level, param.default, bounds.low if bounds else None, bounds.high if bounds else None)
    return next((choice for choice in choices if choice is not None), 1)


def _literal(value: float, dtype: DType) -> str:
    if dtype is DType.BOOL:
        return "true" if value else "false"
    if dtype.is_integer:
        return "INT64_MIN" if value == -(2**63) else f"{int(value)}{'u' if value >= 2**63 else ''}"
    if not math.isfinite(value):
        return repr(value).upper().replace("INF", "INFINITY")
    return f"{float(value)!r}{'f' if dtype is DType.FLOAT32 else ''}"
