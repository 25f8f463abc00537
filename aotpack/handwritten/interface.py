"""What a caller must know about hand-written device code. Headers and the Python loader are made from this alone."""

from dataclasses import dataclass

from aotpack.dtypes import DType


@dataclass(frozen=True)
class Scalar:
    dtype: DType

    @property
    def size(self) -> int:
        return self.dtype.size

    @property
    def alignment(self) -> int:
        return self.dtype.size


@dataclass(frozen=True)
class Enum:
    name: str
    dtype: DType
    values: tuple[tuple[str, int], ...]

    @property
    def size(self) -> int:
        return self.dtype.size

    @property
    def alignment(self) -> int:
        return self.dtype.size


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


@dataclass(frozen=True)
class Struct:
    """Bases and anonymous members are flattened. Fields overlap in a union, and bytes that none covers are padding."""

    name: str  # qualified, with template arguments
    size: int
    alignment: int
    fields: tuple[Field, ...]
    is_union: bool = False


Type = Scalar | Enum | Pointer | Array | Struct


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Type
    offset: int  # among the kernel's arguments

    @property
    def size(self) -> int:
        return self.type.size

    @property
    def alignment(self) -> int:
        return self.type.alignment


@dataclass(frozen=True)
class Kernel:
    name: str  # qualified, with template arguments
    symbol: str  # in the code object: `mangled`, with a suffix where several units have one of their own
    mangled: str
    unit: int  # the index of its source among the hand-written ones
    parameters: tuple[Parameter, ...]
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
