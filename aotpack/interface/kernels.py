"""What a caller must know about hand-written device code. Headers and the Python loader are made from this alone."""

from dataclasses import dataclass

from aotpack.interface.dtypes import DType


class _Number:
    dtype: DType

    @property
    def size(self) -> int:
        return self.dtype.size

    @property
    def alignment(self) -> int:
        return self.dtype.size


@dataclass(frozen=True)
class Scalar(_Number):
    dtype: DType


@dataclass(frozen=True)
class Enum(_Number):
    name: str
    dtype: DType
    values: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Pointer:
    target: "Type | None"  # None for void, and for what C can't name
    to_const: bool = False

    size = alignment = 8


@dataclass(frozen=True)
class Array:
    element: "Type"
    count: int

    @property
    def size(self) -> int:
        return self.element.size * self.count

    @property
    def alignment(self) -> int:
        return self.element.alignment


@dataclass(frozen=True)
class Field:
    name: str
    type: "Type"
    offset: int

    @property
    def size(self) -> int:
        return self.type.size


@dataclass(frozen=True)
class Struct:
    """Bases and anonymous members are flattened. Fields overlap in a union, and bytes that none covers are padding."""

    name: str  # qualified, with template arguments
    size: int
    alignment: int
    fields: tuple[Field, ...]
    is_union: bool = False

    def __hash__(self) -> int:
        return hash((self.name, self.size))  # not the fields, through which one struct may be reached many times


Type = Scalar | Enum | Pointer | Array | Struct


@dataclass(frozen=True)
class Kernel:
    name: str  # qualified, with template arguments
    symbol: str  # in the code object: `mangled`, with a suffix where several units have one of their own
    mangled: str
    unit: int  # the index of its source among the hand-written ones
    parameters: tuple[Field, ...]  # the kernel's arguments lie as a struct's fields do
    file: str = ""  # relative to the package's folder
    line: int = 0


@dataclass(frozen=True)
class Variable:
    """In __device__ or __constant__ memory. The names are as a kernel's."""

    name: str
    symbol: str
    mangled: str
    unit: int
    type: Type
    is_constant: bool

    @property
    def size(self) -> int:
        return self.type.size


@dataclass(frozen=True)
class Interface:
    kernels: tuple[Kernel, ...] = ()
    variables: tuple[Variable, ...] = ()

    @property
    def structs(self) -> list[Struct]:
        """Those that the parameters and variables are, hold or point to."""
        found: dict[Struct, None] = {}
        pending: list[Type | None] = [parameter.type for kernel in self.kernels for parameter in kernel.parameters]
        pending += (variable.type for variable in self.variables)
        for type_ in pending:  # grows as it goes
            match type_:
                case Pointer(inner) | Array(inner):
                    pending.append(inner)
                case Struct(fields=fields) if type_ not in found:
                    found[type_] = None
                    pending += (field.type for field in fields)
        return list(found)


def elements(type_: Type | None) -> set[DType | None]:
    """The kinds of number that it's made of, with None for a pointer. A float4 is made of float32, and void of none."""
    match type_:
        case Scalar(dtype) | Enum(_, dtype):
            return {dtype}
        case Array(element):
            return elements(element)
        case Struct(fields=fields):
            return {dtype for field in fields for dtype in elements(field.type)}
        case Pointer():
            return {None}
    return set()
