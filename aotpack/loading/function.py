"""Turns a Python call into a call of the C API. Python picks the variant and makes the outputs."""

import keyword
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from aotpack import formula
from aotpack.dtypes import MAX_SIZE, DType
from aotpack.errors import ArgumentError, did_you_mean
from aotpack.loading import values
from aotpack.loading.context import Context, Tensor
from aotpack.loading.device_array import DeviceArray
from aotpack.signature import Signature, Variant

_AnyArray = values.Array | DeviceArray


class Function:
    """One function of a loaded package."""

    def __init__(self, context: Context, signature: Signature) -> None:
        self._context = context
        self.signature = signature

    def __repr__(self) -> str:
        return f"<aotpack function {_usage(self.signature)}>"

    def __call__(self, /, *positional: Any, **keywords: Any) -> Any:
        signature = self.signature
        given = _bind(signature, positional, keywords)
        arrays = _given_arrays(signature, given)
        variant = _choose_variant(signature, arrays, given)
        dtypes = _dtypes(signature, variant)
        for tensor in signature.inputs:
            if tensor.name not in arrays:
                arrays[tensor.name] = values.from_literal(given[tensor.name], dtypes[tensor.name], f"'{tensor.name}'")
        params = [values.c_param(given.get(p.name, p.default), p.dtype, f"'{p.name}'") for p in signature.params]
        arrays |= _new_outputs(signature, _bind_sizes(signature, arrays, given), dtypes, arrays)

        inputs, outputs = (
            [self._tensor(tensor.name, arrays[tensor.name], dtypes[tensor.name]) for tensor in tensors]
            for tensors in (signature.inputs, signature.outputs)
        )
        self._context.call(signature.name, *inputs, *params, *outputs)
        results = tuple(arrays[tensor.name] for tensor in signature.outputs)
        return results[0] if len(results) == 1 else results

    def _tensor(self, name: str, array: _AnyArray, dtype: DType) -> Tensor:
        if not isinstance(array, DeviceArray):
            return values.host_tensor(array, dtype)
        if array.memory.context is not self._context:
            raise ArgumentError(f"'{name}' was made by another load()", "download it, or upload it with this one")
        return array.tensor(dtype)


def _usage(signature: Signature) -> str:
    params = (param.name if param.default is None else f"{param.name}={param.default}" for param in signature.params)
    arguments = ", ".join((*(tensor.name for tensor in signature.inputs), *params))
    return f"{signature.name}({arguments}) -> {', '.join(tensor.name for tensor in signature.outputs)}"


def _bind(signature: Signature, positional: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """What the caller gave, by the spec's names."""

    def refuse(problem: str, hint: str | None = None) -> ArgumentError:
        return ArgumentError(f"{signature.name}() {problem}", hint or f"it is {_usage(signature)}")

    ordered = [argument.name for argument in signature.inputs + signature.params]
    outputs = [tensor.name for tensor in signature.outputs]
    names = [*ordered, *outputs, *(size.name for size in signature.sizes), *dict(signature.variants[0].types)]
    if len(positional) > len(ordered):
        raise refuse(f"takes at most {len(ordered)} arguments in order, and got {len(positional)}")

    pairs = list(zip(ordered, positional, strict=False))
    for name, value in keywords.items():
        if name == "out" and (name not in names or (name in outputs and isinstance(value, tuple | list))):
            several = value if isinstance(value, tuple | list) else (value,)
            if value is not None and len(several) != len(outputs):
                raise refuse(f"has {len(outputs)} outputs, and `out` has {len(several)}")
            pairs += zip(outputs, several, strict=False)
        elif name in names:
            pairs.append((name, value))
        elif name.endswith("_") and keyword.iskeyword(name[:-1]) and name[:-1] in names:
            pairs.append((name[:-1], value))
        else:
            raise refuse(f"has no argument '{name}'", did_you_mean(name, names))

    given: dict[str, Any] = {}
    for name, value in pairs:
        if name in given:
            raise refuse(f"got '{name}' twice")
        if value is not None or name in ordered:
            given[name] = value
    optional = {param.name for param in signature.params if param.default is not None}
    if missing := [name for name in ordered if name not in given and name not in optional]:
        raise refuse(f"needs '{missing[0]}'")
    return given


def _given_arrays(signature: Signature, given: Mapping[str, Any]) -> dict[str, _AnyArray]:
    """The arguments that have an element type of their own."""
    arrays: dict[str, _AnyArray] = {}
    for name in (tensor.name for tensor in signature.inputs if not values.is_literal(given[tensor.name])):
        value = given[name]
        arrays[name] = value if isinstance(value, DeviceArray) else values.as_array(value, f"'{name}'")
    for name in (tensor.name for tensor in signature.outputs if tensor.name in given):
        value = arrays[name] = given[name]
        if isinstance(value, DeviceArray):
            continue
        if not isinstance(value, np.ndarray):
            raise ArgumentError(f"the output '{name}' is a {type(value).__name__}, and must be a NumPy or device array")
        if not value.flags.writeable or not values.is_describable(value):
            raise ArgumentError(f"the output '{name}' must be writable, aligned, and in this machine's byte order")
    return arrays


def _dtypes(signature: Signature, variant: Variant) -> dict[str, DType]:
    names = (tensor.name for tensor in signature.inputs + signature.outputs)
    return dict(zip(names, variant.input_dtypes + variant.output_dtypes, strict=True))


def _choose_variant(signature: Signature, arrays: Mapping[str, _AnyArray], given: Mapping[str, Any]) -> Variant:
    def either(dtypes: Sequence[DType]) -> str:
        return " or ".join(dict.fromkeys(map(str, dtypes)))

    variants = list(signature.variants)
    generics = list(dict(variants[0].types))
    for name in (name for name in generics if name in given):
        wanted, offered = values.dtype_named(given[name], name), [dict(variant.types)[name] for variant in variants]
        variants = [variant for variant, dtype in zip(variants, offered, strict=True) if dtype is wanted]
        if not variants:
            raise ArgumentError(f"{name} is {wanted}, and must be {either(offered)}")

    # uint16 may be bfloat16's bits, so the arrays that leave no doubt go first.
    for name, array in sorted(arrays.items(), key=lambda item: item[1].dtype == np.uint16):
        offered = [_dtypes(signature, variant)[name] for variant in variants]
        found = array.dtype.name
        meant = "bfloat16" if found == "uint16" and DType.UINT16 not in offered else found
        variants = [variant for variant, dtype in zip(variants, offered, strict=True) if dtype.value == meant]
        if not variants:
            raise ArgumentError(f"'{name}' is {found}, and must be {either(offered)}", "convert it with astype()")

    for name in generics:
        if len(set(offered := [dict(variant.types)[name] for variant in variants])) > 1:
            raise ArgumentError(f"no array tells whether {name} is {either(offered)}", f'pass {name}="{offered[0]}"')
    return variants[0]


def _bind_sizes(signature: Signature, arrays: Mapping[str, _AnyArray], given: Mapping[str, Any]) -> dict[str, int]:
    bound: dict[str, tuple[int, str]] = {}
    for tensor in (tensor for tensor in signature.inputs + signature.outputs if tensor.name in arrays):
        shape = arrays[tensor.name].shape
        if len(shape) != len(tensor.shape):
            raise ArgumentError(f"'{tensor.name}' has shape {list(shape)}, and must be [{', '.join(tensor.shape)}]")
        for dimension, extent in zip(tensor.shape, shape, strict=True):
            bound.setdefault(dimension, (extent, tensor.name))

    sizes = {}
    for size in signature.sizes:
        name = size.name
        value = int(values.scalar(given[name], DType.INT64, name)) if name in given else None
        if name in bound:
            if value is not None and value != bound[name][0]:
                raise ArgumentError(f"{name} is given as {value}, but is {bound[name][0]} in '{bound[name][1]}'")
            value = bound[name][0]
        elif value is None and (value := size.typical) is None:
            raise ArgumentError(f"no input gives the size {name}", f"pass it by keyword, as in {name}={size.check}")
        if not 0 <= value <= MAX_SIZE:
            raise ArgumentError(f"{name} is {value}, and must be from 0 to 2^40")
        sizes[name] = value
    return sizes


def _new_outputs(
    signature: Signature, sizes: Mapping[str, int], dtypes: Mapping[str, DType], arrays: Mapping[str, _AnyArray]
) -> dict[str, values.Array]:
    # An output has ml_dtypes' bfloat16 where the caller uses it.
    callers_types = {array.dtype.name: array.dtype for array in arrays.values()}
    outputs = {}
    for tensor in (tensor for tensor in signature.outputs if tensor.name not in arrays):
        dtype = dtypes[tensor.name]
        shape = [formula.evaluate(dimension, sizes) for dimension in tensor.shape]
        try:
            outputs[tensor.name] = np.empty(shape, callers_types.get(dtype.value, values.storage(dtype)))
        except (ValueError, MemoryError):
            raise ArgumentError(f"'{tensor.name}' would be {dtype}{shape}, which doesn't fit in memory") from None
    return outputs
