"""Turns a Python call into a call of the C API. Python picks the variant and makes the outputs."""

import keyword
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from aotpack.errors import ArgumentError, did_you_mean
from aotpack.interface import formula
from aotpack.interface.dtypes import MAX_SIZE, DType
from aotpack.interface.levels import levels_of, pictures_of
from aotpack.interface.signature import Param, Signature, Variant
from aotpack.loading import device_array, values
from aotpack.loading.context import Context
from aotpack.loading.device_array import AnyArray, BorrowedMemory, DeviceArray
from aotpack.loading.dlpack import Tensor
from aotpack.loading.documentation import docstring, python_signature, usage


class Function:
    """One function of a loaded package."""

    def __init__(self, context: Context, signature: Signature) -> None:
        self._context = context
        self._levels = levels_of(signature)
        self.signature = signature
        self.__name__ = self.__qualname__ = signature.name
        self.__doc__ = docstring(signature)
        self.__signature__ = python_signature(signature)

    def __repr__(self) -> str:
        return f"<aotpack function {usage(self.signature)}>"

    def __call__(self, /, *positional: Any, **keywords: Any) -> Any:
        signature = self.signature
        bits = _depth(keywords.pop("bits", None)) if "bits" not in _names(signature) else None
        given = _bind(signature, positional, keywords)
        arrays = _given_arrays(self._context, signature, given)
        variant = _choose_variant(signature, arrays, given, bits)
        dtypes = signature.dtypes_in(variant)
        for tensor in signature.inputs:
            if tensor.name not in arrays:
                arrays[tensor.name] = values.from_literal(given[tensor.name], dtypes[tensor.name], f"'{tensor.name}'")
        params = [self._param(param, given, dtypes, bits) for param in signature.params]
        arrays |= _new_outputs(self._context, signature, _bind_sizes(signature, arrays, given), dtypes, arrays)

        self._run(arrays, dtypes, params)
        if bits is not None:
            self._limit_results(arrays, dtypes, (signature.video and signature.video.bits) or bits)
        results = tuple(given.get(tensor.name, arrays[tensor.name]) for tensor in signature.outputs)
        return results[0] if len(results) == 1 else results

    def _param(self, param: Param, given: Mapping[str, Any], dtypes: Mapping[str, DType], bits: int | None) -> Any:
        value = given.get(param.name)
        if value is None and param.name in self._levels:
            value = self._levels[param.name].value(dtypes, bits)
        if value is None and param.name not in given and (value := param.default) is None:
            raise ArgumentError(f"{self.signature.name}() needs '{param.name}'", f"it is {usage(self.signature)}")
        return values.c_param(value, param.dtype, f"'{param.name}'")

    def _limit_results(self, arrays: Mapping[str, AnyArray], dtypes: Mapping[str, DType], bits: int) -> None:
        """As a plugin does, since a function may not know that its uint16 has fewer bits."""
        for name in pictures_of(self.signature)[1] if 8 < bits < 16 else ():
            if dtypes[name] is not DType.UINT16:
                continue
            if isinstance(array := arrays[name], DeviceArray):
                device_array.copy(self._context, array, np.minimum(array.download(), (1 << bits) - 1))
            else:
                np.minimum(array, (1 << bits) - 1, out=array)

    def _run(self, arrays: Mapping[str, AnyArray], dtypes: Mapping[str, DType], params: Sequence[Any]) -> None:
        context, signature = self._context, self.signature
        inputs, outputs = ([tensor.name for tensor in tensors] for tensors in (signature.inputs, signature.outputs))
        # Kernels need a last stride of 1, so other layouts go through a dense copy on the device.
        dense = {
            name: device_array.empty(context, array.shape, array.dtype)
            for name, array in arrays.items()
            if isinstance(array, DeviceArray) and not array.has_dense_rows
        }

        def tensor(name: str) -> Tensor:
            array, dtype = dense.get(name, arrays[name]), dtypes[name]
            return array.tensor(dtype) if isinstance(array, DeviceArray) else values.host_tensor(array, dtype)

        for name in dense.keys() & inputs:
            device_array.copy(context, dense[name], arrays[name])
        context.call(signature.name, *map(tensor, inputs), *params, *map(tensor, outputs))
        for name in dense.keys() & outputs:
            device_array.copy(context, arrays[name], dense[name])


def _names(signature: Signature) -> list[str]:
    groups = (signature.inputs, signature.params, signature.outputs, signature.sizes)
    return [*(each.name for group in groups for each in group), *dict(signature.variants[0].types)]


def _depth(bits: Any) -> int | None:
    depth = None if bits is None else int(values.scalar(bits, DType.INT32, "`bits`"))
    if depth is not None and not 8 <= depth <= 16:
        raise ArgumentError(f"`bits` is {depth}, and must be from 8 to 16")
    return depth


def _bind(signature: Signature, positional: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """What the caller gave, by the spec's names."""

    def refuse(problem: str, hint: str | None = None) -> ArgumentError:
        return ArgumentError(f"{signature.name}() {problem}", hint or f"it is {usage(signature)}")

    ordered = [argument.name for argument in signature.inputs + signature.params]
    outputs = [tensor.name for tensor in signature.outputs]
    names = _names(signature)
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
    if missing := [tensor.name for tensor in signature.inputs if tensor.name not in given]:
        raise refuse(f"needs '{missing[0]}'")
    return given


def _given_arrays(context: Context, signature: Signature, given: Mapping[str, Any]) -> dict[str, AnyArray]:
    """The arguments that have an element type of their own."""
    arrays: dict[str, AnyArray] = {}
    for name in (tensor.name for tensor in signature.inputs if not values.is_literal(given[tensor.name])):
        value, what = given[name], f"'{name}'"
        arrays[name] = device_array.on_device(context, value, what) or values.as_array(value, what)
    for name in (tensor.name for tensor in signature.outputs if tensor.name in given):
        value = given[name]
        arrays[name] = device_array.on_device(context, value, f"'{name}'") or values.as_output(value, name)
        if (borrowed := _borrowed(arrays[name])) and not borrowed.region.writable:
            raise ArgumentError(f"the output '{name}' must be writable")
    return arrays


def _borrowed(array: AnyArray) -> BorrowedMemory | None:
    return array.memory if isinstance(array, DeviceArray) and isinstance(array.memory, BorrowedMemory) else None


def _choose_variant(
    signature: Signature, arrays: Mapping[str, AnyArray], given: Mapping[str, Any], bits: int | None
) -> Variant:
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
    for name, array in sorted(arrays.items(), key=lambda item: values.element_name(item[1].dtype) == "uint16"):
        offered = [signature.dtypes_in(variant)[name] for variant in variants]
        found = values.element_name(array.dtype)
        meant = "bfloat16" if found == "uint16" and DType.UINT16 not in offered else found
        variants = [variant for variant, dtype in zip(variants, offered, strict=True) if dtype.value == meant]
        if not variants:
            raise ArgumentError(f"'{name}' is {found}, and must be {either(offered)}", "convert it with astype()")

    if bits is not None:
        pictures, samples = [*chain(*pictures_of(signature))], DType.UINT8 if bits == 8 else DType.UINT16
        variants = [each for each in variants if samples in map(signature.dtypes_in(each).get, pictures)]
        if not variants:
            raise ArgumentError(f"`bits` is {bits}, which is for {samples} pictures, and this call has none")

    for name in generics:
        if len(set(offered := [dict(variant.types)[name] for variant in variants])) > 1:
            raise ArgumentError(f"no array tells whether {name} is {either(offered)}", f'pass {name}="{offered[0]}"')
    return variants[0]


def _bind_sizes(signature: Signature, arrays: Mapping[str, AnyArray], given: Mapping[str, Any]) -> dict[str, int]:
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
    context: Context,
    signature: Signature,
    sizes: Mapping[str, int],
    dtypes: Mapping[str, DType],
    arrays: Mapping[str, AnyArray],
) -> dict[str, AnyArray]:
    # An output has ml_dtypes' bfloat16 where the caller uses it, and stays on the GPU for a library that works there.
    callers_types = {array.dtype.name: array.dtype.type for array in arrays.values()}
    on_gpu = any(map(_borrowed, arrays.values()))
    outputs: dict[str, AnyArray] = {}
    for tensor in (tensor for tensor in signature.outputs if tensor.name not in arrays):
        dtype = dtypes[tensor.name]
        shape = [formula.evaluate(dimension, sizes) for dimension in tensor.shape]
        if on_gpu:
            outputs[tensor.name] = device_array.empty(context, shape, dtype)
            continue
        try:
            outputs[tensor.name] = np.empty(shape, callers_types.get(dtype.value, values.storage(dtype)))
        except (ValueError, MemoryError):
            raise ArgumentError(f"'{tensor.name}' would be {dtype}{shape}, which doesn't fit in memory") from None
    return outputs
