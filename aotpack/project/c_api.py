"""Signatures as the header, the entry points and the runtime's tables spell them."""

import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from aotpack.errors import Error
from aotpack.interface import formula
from aotpack.interface.dtypes import DType
from aotpack.interface.levels import Level, levels_of, pictures_of
from aotpack.interface.signature import Param, Signature
from aotpack.interface.video import Setting
from aotpack.text.identifiers import Names, is_reserved
from aotpack.text.quoting import builtin_type, comment_text

MAX_RANK = 32  # as in runtime/package.h

# What every header declares, after the package's prefix.
_FIXED_NAMES = re.compile(
    r"context_(t|open|open_on_stream|wait|close|describe)|tensor_(t|alloc|free|copy)|error_t|gpu_t|list_gpus"
    r"|host_tensor|(STATUS|MEMORY|DTYPE)_[A-Z0-9_]+"
)
# What the bodies of entry points refer to.
_TAKEN_NAMES = ("context", "error", "tensors", "params", "Tensor", "Context", "ErrorText")
_LINE_WIDTH = 120


@dataclass(frozen=True)
class Argument:
    name: str  # a C identifier
    role: Literal["input", "param", "output"]
    description: str
    meaning: str = ""  # in the spec's own words, made safe for a comment


@dataclass(frozen=True)
class Function:
    signature: Signature
    source: int  # the index of the source that holds it
    arguments: list[Argument]
    c_parameters: list[str]  # for the header
    cpp_parameters: list[str]  # for the entry point, which includes no C header
    formulas: dict[str, list[str]]  # the terms of each distinct dimension
    pictures: list[str]
    ranges: dict[str, str]  # by param, as initialisers
    levels: dict[str, str]  # likewise


def describe_functions(package: str, signatures_by_source: Sequence[Sequence[Signature]]) -> list[Function]:
    functions = [
        _describe(package, signature, source)
        for source, signatures in enumerate(signatures_by_source)
        for signature in signatures
    ]
    for name in (function.signature.name for function in functions):
        if _FIXED_NAMES.fullmatch(name):
            raise Error(
                f"the function '{name}' would be {package}_{name}, which the C API keeps for itself", "rename it"
            )
        if is_reserved(f"{package}_{name}"):
            raise Error(f"the function '{name}' would be {package}_{name}, which C++ keeps for itself", "rename it")
    return functions


def declaration(package: str, result: str, name: str, parameters: Sequence[str]) -> str:
    """A function's head, with its parameters wrapped under the first."""
    start = f"{result} {package}_{name}("
    lines = [start + parameters[0]]
    for parameter in parameters[1:]:
        if len(f"{lines[-1]}, {parameter}) {{") <= _LINE_WIDTH:
            lines[-1] += f", {parameter}"
        else:
            lines.append(" " * len(start) + parameter)
    return ",\n".join(lines) + ")"


def enumerator(dtype: DType | None) -> str:
    return "DType::" + ("none" if dtype is None else "bool_" if dtype is DType.BOOL else dtype.value)


def default_text(param: Param) -> str:
    """As one would give it to --in."""
    assert param.default is not None
    if param.dtype is DType.BOOL:
        return "true" if param.default else "false"
    return repr(float(param.default) if param.dtype.is_float else int(param.default))


def tensor_types(signature: Signature) -> dict[str, str]:
    """Such as "T[H, W]", by the tensor's name."""
    by_variant = (variant.input_dtypes + variant.output_dtypes for variant in signature.variants)
    return {
        tensor.name: f"{_type_name(list(dtypes), signature)}[{', '.join(tensor.shape)}]"
        for tensor, *dtypes in zip(signature.inputs + signature.outputs, *by_variant, strict=True)
    }


def _describe(package: str, signature: Signature, source: int) -> Function:
    tensors = signature.inputs + signature.outputs
    for tensor in tensors:
        if len(tensor.shape) > MAX_RANK:
            raise Error(f"'{tensor.name}' has {len(tensor.shape)} dimensions, and the most is {MAX_RANK}", "merge some")
    arguments = list(_arguments(signature))
    count = len(signature.inputs)

    def parameters(tensor_type: str, param_types: list[str]) -> list[str]:
        types = [f"const {tensor_type}*"] * len(tensors)
        types[count:count] = param_types
        return [f"{type_} {argument.name}" for type_, argument in zip(types, arguments, strict=True)]

    if len({tuple(name for name, _ in variant.types) for variant in signature.variants}) > 1:
        raise Error(f"the variants of {signature.name} don't name the same types", "write the source again")
    return Function(
        signature,
        source,
        arguments,
        parameters(f"{package}_tensor_t", [c_type(param.dtype) for param in signature.params]),
        parameters("Tensor", [builtin_type(param.dtype) for param in signature.params]),
        {dimension: _terms(dimension, signature) for tensor in tensors for dimension in tensor.shape},
        [name for names in pictures_of(signature) for name in names],
        {param.name: _range(param, bounds) for param in signature.params if (bounds := bounds_of(signature, param))},
        {name: _level(level, signature) for name, level in levels_of(signature).items()},
    )


def _level(level: Level, signature: Signature) -> str:
    picture, by_depth = list(tensor_types(signature)).index(level.picture), ", ".join(map(str, level.by_depth))
    return f"{{{picture}, {str(level.follows).lower()}, {level.in_floats}, {{{by_depth}}}}}"


def _setting(signature: Signature, param: Param) -> Setting:
    settings = signature.video.settings if signature.video else ()
    return next((each for each in settings if each.param == param.name), Setting(param.name))


def bounds_of(signature: Signature, param: Param) -> Setting | None:
    setting = _setting(signature, param)
    return None if setting.low is None and setting.high is None else setting


def _range_text(bounds: Setting) -> str:
    if bounds.low is None or bounds.high is None:
        return f"at least {bounds.low}" if bounds.high is None else f"at most {bounds.high}"
    return f"from {bounds.low} to {bounds.high}"


def _range(param: Param, bounds: Setting) -> str:
    def bound(value: float | None, sign: str) -> str:
        if value is None:
            return f"{sign}unbounded"
        # Rounded as the caller's value is, or a max of 0.1 would refuse 0.1f.
        if param.dtype is DType.FLOAT32 and abs(value) <= param.dtype.largest_float:
            (value,) = struct.unpack("f", struct.pack("f", value))
        return repr(float(value))

    return f'{{"{_range_text(bounds)}", {bound(bounds.low, "-")}, {bound(bounds.high, "")}}}'


def _arguments(signature: Signature) -> Iterator[Argument]:
    names, types = Names(*_TAKEN_NAMES), tensor_types(signature)
    for tensor in signature.inputs:
        yield Argument(names.fresh(tensor.name), "input", types[tensor.name])
    for param in signature.params:
        default = "" if param.default is None else f", by default {default_text(param)}"
        allowed = f", {_range_text(bounds)}" if (bounds := bounds_of(signature, param)) else ""
        meaning = comment_text(_setting(signature, param).description)
        yield Argument(names.fresh(param.name), "param", f"{param.dtype}{allowed}{default}", meaning)
    for tensor in signature.outputs:
        yield Argument(names.fresh(tensor.name), "output", types[tensor.name])


def _type_name(dtypes: list[DType], signature: Signature) -> str:
    """The type of a tensor that has these dtypes in the function's variants."""
    if len(set(dtypes)) == 1:
        return str(dtypes[0])
    for name, _ in signature.variants[0].types:
        if [dict(variant.types).get(name) for variant in signature.variants] == dtypes:
            return name
    return "(" + " | ".join(map(str, dict.fromkeys(dtypes))) + ")"


def c_type(dtype: DType) -> str:
    return f"{dtype}_t" if dtype.is_integer else builtin_type(dtype)


def _terms(dimension: str, signature: Signature) -> list[str]:
    sizes = [size.name for size in signature.sizes]

    def number(value: int) -> list[str]:
        if not DType.INT64.holds(value, value):
            raise Error(f"the dimension '{dimension}' of {signature.name} has a number that passes 64 bits")
        return [f"{{Term::number, {int(value)}}}"]

    return formula.fold(
        dimension,
        number,
        lambda name: [f"{{Term::size, {sizes.index(name)}}}"],
        lambda operator, left, right: [f"{{Term::{operator}}}", *left, *right],
    )
