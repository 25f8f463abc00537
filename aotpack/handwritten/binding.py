"""Gives each of an annotated kernel's parameters its value, as C++ against runtime/launchers/grid_call.h."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from aotpack.compiler.language import document, syntax
from aotpack.compiler.language.source import Span, SpecError, Text
from aotpack.compiler.language.spec import entries
from aotpack.errors import Error, did_you_mean
from aotpack.handwritten.annotations import Annotation
from aotpack.interface import formula
from aotpack.interface.dtypes import DType
from aotpack.interface.kernel_names import declaration, spelling
from aotpack.interface.kernels import Array, Enum, Field, Kernel, Pointer, Scalar, Struct, Type, elements
from aotpack.interface.signature import Signature, Variant
from aotpack.text.quoting import builtin_type, c_string

RESIDENT = "resident"  # in a grid: the blocks that the GPU holds at once

ConstantLookup = Callable[[Kernel, str], int | None]  # in the C++ around a kernel

_CHECKED = ("add", "sub", "mul")


@dataclass(frozen=True)
class Binder:
    """For one variant of a function."""

    annotation: Annotation
    signature: Signature
    variant: Variant
    constant_in: ConstantLookup

    @property
    def tensors(self) -> dict[str, int]:
        return {tensor.name: index for index, tensor in enumerate(self.signature.inputs + self.signature.outputs)}

    def dtype_of(self, tensor: str) -> DType:
        return self.signature.dtypes_in(self.variant)[tensor]

    def address_of(self, tensor: str) -> str:
        return f"call.tensor<void>({self.tensors[tensor]})"

    def kernel_and_arguments(self) -> tuple[Kernel, list[str]]:
        """Of a template's instances, the one that takes this variant's types."""
        kernels, fitting, misfits = self.annotation.kernels, [], []
        for kernel in kernels:
            try:
                given = self.annotation.launch.get("arguments")
                fitting.append((kernel, list(self._members(kernel.parameters, given, kernel.name))))
            except SpecError as misfit:
                misfits.append(misfit)
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            message = f"this fits both {fitting[0][0].name} and {fitting[1][0].name}"
            raise SpecError(self.annotation.span, message, "annotate a plain kernel that calls the one you mean")
        if not self.variant.types or len({misfit.message for misfit in misfits}) == 1 < len(misfits):
            raise misfits[0]
        choice = ", ".join(f"{name} = {dtype}" for name, dtype in self.variant.types)
        hint = f"the instances are {', '.join(kernel.name for kernel in kernels)}"
        raise SpecError(misfits[0].span, f"with {choice}: {misfits[0].message}", hint)

    def whole_number(self, node: document.Node, more: Mapping[str, str] = {}) -> str:
        """A formula of sizes, and of params and constants that are whole numbers."""
        if not isinstance(node, Text):
            raise SpecError(node.span, "expected a whole number here, or a formula of sizes")
        return self._formula(node.value.strip(), node.span, {**more, **self._integers()})

    def _integers(self) -> dict[str, str]:
        integers = {size.name: f"call.size({index})" for index, size in enumerate(self.signature.sizes)}
        for index, param in enumerate(self.signature.params):
            if not param.dtype.is_float:
                integers[param.name] = f"static_cast<long long>(call.param<{builtin_type(param.dtype)}>({index}))"
        for name, node in self.annotation.spec.constants:
            if isinstance(node, syntax.Literal) and isinstance(node.value, int):
                integers[name.name] = str(int(node.value))
        return integers

    def _formula(self, text: str, span: Span, names: Mapping[str, str]) -> str:
        def number(value: int) -> str:
            if not DType.INT64.holds(value, value):
                raise SpecError(span, f"{value} doesn't fit in 64 bits")
            return str(int(value))

        def apply(operator: str, left: str, right: str) -> str:
            return f"{'call.' if operator in _CHECKED else 'GridCall::'}{operator}({left}, {right})"

        try:
            unknown = formula.size_names(text) - names.keys()
        except Error as problem:
            raise SpecError(span, f"'{text}' is not a formula of whole numbers", problem.hint) from None
        values = dict(names)
        for name in sorted(unknown):
            if (value := self.constant_in(self.annotation.kernels[0], name)) is None:
                hint = did_you_mean(name, names) or f"the annotation has {', '.join(names) or 'none'}"
                raise SpecError(span, f"'{name}' is not a size, or a param or constant that's a whole number", hint)
            values[name] = str(value)
        return formula.fold(text, number, values.__getitem__, apply)

    def _members(
        self, members: Sequence[Field], given: document.Node | None, owner: str, outer: Sequence[str] = ()
    ) -> Iterator[str]:
        names = [member.name for member in members]
        for key, _ in entries(given):
            if key.name not in names:
                hint = did_you_mean(key.name, names) or f"it has {', '.join(names) or 'nothing'}"
                raise SpecError(key.span, f"{owner} has no '{key.name}'", hint)
        values = {key.name: node for key, node in entries(given)}
        return (self._value((*outer, member.name), member.type, values.get(member.name)) for member in members)

    def _value(self, path: Sequence[str], type_: Type, given: document.Node | None) -> str:
        """`path` has the parameter's name, and those of the fields that lead here."""
        name = path[-1]
        if isinstance(type_, Struct) and not type_.is_union:
            values = zip(type_.fields, self._members(type_.fields, given, type_.name, path), strict=True)
            return f"aotpack::Fields<{type_.size}>()" + "".join(f".set({f.offset}, {value})" for f, value in values)
        if isinstance(type_, Struct | Array) or not isinstance(given, Text | None):
            message = f"'{name}' is {spelling(type_)}, and an annotation gives it one number or tensor"
            raise SpecError(given.span if given else self.annotation.span, message, "pass an array as an input")
        text, span = (given.value.strip(), given.span) if given else (self._namesake(path), self.annotation.span)
        return (
            self._tensor(name, type_, text, span)
            if isinstance(type_, Pointer)
            else self._number(name, type_, text, span)
        )

    def _namesake(self, path: Sequence[str]) -> str:
        name = path[-1]
        known = [*self.tensors, *self._integers(), *(param.name for param in self.signature.params)]
        alike = [each for each in dict.fromkeys(known) if each.lower() == name.lower()]
        if name not in known and len(alike) != 1:
            message = f"nothing gives a value to '{'.'.join(path)}' of {declaration(self.annotation.kernels[0])}"
            hint = f"name a tensor, size or param so, or add `arguments: {{{': {'.join(path)}: ...{'}' * len(path)}`"
            raise SpecError(self.annotation.span, message, hint)
        return name if name in known else alike[0]

    def _tensor(self, name: str, pointer: Pointer, tensor: str, span: Span) -> str:
        if tensor in ("null", "nullptr"):
            return "static_cast<void*>(nullptr)"
        if tensor not in self.tensors:
            hint = did_you_mean(tensor, self.tensors) or f"the tensors are {', '.join(self.tensors)}"
            raise SpecError(span, f"'{name}' is a pointer, and '{tensor}' is not a tensor", hint)
        if elements(pointer.target) - {self.dtype_of(tensor)}:
            message = f"'{tensor}' is {self.dtype_of(tensor)}, and the kernel takes '{name}' as {spelling(pointer)}"
            raise SpecError(span, message, "make the two agree")
        if pointer.to_const and self.tensors[tensor] >= len(self.signature.inputs):
            raise SpecError(span, f"'{tensor}' is an output, and the kernel takes '{name}' as {spelling(pointer)}")
        return self.address_of(tensor)

    def _number(self, name: str, type_: Scalar | Enum, text: str, span: Span) -> str:
        dtype, spelt = type_.dtype, builtin_type(type_.dtype)
        if dtype in (DType.FLOAT16, DType.BFLOAT16):
            raise SpecError(span, f"'{name}' is {dtype}, which C can't pass", "take it as a float")
        for index, param in enumerate(self.signature.params):
            if param.name == text and (param.dtype is dtype or dtype.is_float):
                return f"static_cast<{spelt}>(call.param<{builtin_type(param.dtype)}>({index}))"
        words = {"false": 0, "true": 1, **(dict(type_.values) if isinstance(type_, Enum) else {})}
        if dtype.is_float and (real := _real(text)) is not None:
            return f"static_cast<{spelt}>({real!r})"
        value = self._formula(text, span, {word: str(value) for word, value in words.items()} | self._integers())
        return (
            f"static_cast<{spelt}>({value})" if dtype.is_float else f"kernel.narrow<{spelt}>({value}, {c_string(name)})"
        )


def _real(text: str) -> float | None:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None
