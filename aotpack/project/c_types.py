"""The types of hand-written kernels, as C99 that any compiler lays out as the device's did."""

from collections import Counter
from collections.abc import Iterator

from aotpack.interface.dtypes import DType
from aotpack.interface.kernel_names import flat_name
from aotpack.interface.kernels import Array, Enum, Pointer, Scalar, Struct, Type
from aotpack.project.c_api import c_type
from aotpack.text.identifiers import Names
from aotpack.text.quoting import comment_text

# What the header has already, between the package's prefix and `_t`.
_TAKEN = ("context", "tensor", "error", "gpu", "dim3", "launch")
# What its calls start with. An enum of such a name would define macros among them.
_CALLS = ("memory", "stream", "kernel", "variable", "read", "write", "list", "host")


class CTypes:
    """Spells types, and gathers the definitions that they need, each after those that it uses."""

    def __init__(self, package: str) -> None:
        self.definitions: list[str] = []
        self.facts: list[str] = []  # of the layouts, for a compiler to assert
        self._package = package
        self._names: dict[Struct | Enum, str] = {}

    def declare(self, type_: Type | None, declarator: str, is_const: bool = False) -> str:
        match type_:
            case Pointer(Array() as target, to_const):
                return self.declare(target, f"(*{'const ' * is_const}{declarator})", to_const)
            case Pointer(target, to_const):
                return self.declare(
                    target, f"*{' const' * is_const}{'' if declarator.startswith('*') else ' '}{declarator}", to_const
                )
            case Array(element, count):
                return self.declare(element, f"{declarator}[{count or ''}]", is_const)
            case Scalar(dtype):
                base = _scalar(dtype)
            case Struct() | Enum():
                base = self._names.get(type_) or self._define(type_)
            case None:
                base = "void"
        return f"{'const ' * is_const}{base}{'' if declarator.startswith('*') else ' '}{declarator}"

    def _define(self, type_: Struct | Enum) -> str:
        taken = {*(f"{self._package}_{name}_t" for name in _TAKEN), *self._names.values()}
        taken |= {f"{self._package}_{name}_t" for name in _CALLS if isinstance(type_, Enum)}
        stem = f"{self._package}_{flat_name(type_.name) or 'type'}"
        name = next(each for n in range(len(taken) + 1) if (each := f"{stem}{f'_{n + 1}' * (n > 0)}_t") not in taken)
        self._names[type_] = name
        lines = list(self._struct(type_, name) if isinstance(type_, Struct) else self._enum(type_, name))
        self.definitions.append("\n".join([f"// {comment_text(type_.name)}".rstrip(), *lines]))
        return name

    def _enum(self, enum: Enum, name: str) -> Iterator[str]:
        """C chooses an enum's size itself, and its constants are ints."""
        yield f"typedef {_scalar(enum.dtype)} {name};"
        words = Counter(flat_name(constant) for constant, _ in enum.values)
        for position, (constant, value) in enumerate(enum.values):
            word = flat_name(constant)
            word += f"_{position}" * (words[word] > 1)  # they differed only in what C can't spell
            literal = f"{value}" if DType.INT32.holds(value, value) else f"{value % 2**64:#x}ull"
            yield f"#define {name.removesuffix('_t')}_{word} (({name}){literal})"

    def _struct(self, struct: Struct, name: str) -> Iterator[str]:
        natural = max((field.type.alignment for field in struct.fields), default=1)
        is_packed = struct.alignment < natural or any(field.offset % field.type.alignment for field in struct.fields)
        names, members, end = Names(), [], 0

        def pad_to(offset: int, alignment: int) -> None:
            if offset > end + (0 if is_packed else -end % alignment):
                members.append(f"uint8_t {names.fresh('padding')}[{offset - (0 if struct.is_union else end)}]")

        for field in sorted(struct.fields, key=lambda field: field.offset):
            if struct.is_union or field.offset >= end:
                pad_to(field.offset, field.type.alignment)
                member = names.fresh(flat_name(field.name) or "field")
                members.append(self.declare(field.type, member))
                self.facts.append(f"offsetof({name}, {member}) == {field.offset}")
                end = max(end, field.offset + field.type.size)
        pad_to(struct.size, struct.alignment)
        self.facts.append(f"sizeof({name}) == {struct.size} && alignof({name}) == {struct.alignment}")

        is_raised = struct.alignment > (1 if is_packed else natural)
        aligned = f"{self._package.upper()}_ALIGNED({struct.alignment}) " * is_raised
        yield from ["#pragma pack(push, 1)"] * is_packed
        yield f"typedef {'union' if struct.is_union else 'struct'} {aligned}{name} {{"
        yield from (f"  {member};" for member in members)
        yield f"}} {name};"
        yield from ["#pragma pack(pop)"] * is_packed


def _scalar(dtype: DType) -> str:
    return c_type(DType.UINT16 if dtype in (DType.FLOAT16, DType.BFLOAT16) else dtype)  # C has only their bits
