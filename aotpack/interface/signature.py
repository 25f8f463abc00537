"""What a caller must know about a function. The host project and the Python loader are made from this alone."""

from dataclasses import dataclass

from aotpack.interface.dtypes import DType
from aotpack.interface.formula import constant, size_names
from aotpack.interface.video import Video


@dataclass(frozen=True)
class Size:
    """Bound at each call from the first dimension that is this name alone: inputs first, then outputs."""

    name: str
    typical: int | None  # from the spec's `sizes`
    check: int  # small enough for --check


@dataclass(frozen=True)
class TensorArgument:
    name: str
    shape: tuple[str, ...]  # a formula per dimension; see formula.py

    @property
    def is_packed(self) -> bool:
        return len(self.shape) >= 3 and constant(self.shape[-1]) in (3, 4)

    @property
    def sides(self) -> tuple[str, ...]:
        return self.shape[-3:-1] if self.is_packed else self.shape[-2:]

    @property
    def is_picture(self) -> bool:
        """By its shape alone. A table has fixed or equal sides, as [3, 3] and [S, S, S, 3] do."""
        return len(set(self.sides)) == 2 and all(map(size_names, self.sides))


@dataclass(frozen=True)
class Param:
    name: str
    dtype: DType  # never float16 or bfloat16, which C can't pass
    default: bool | int | float | None


@dataclass(frozen=True)
class Variant:
    """One choice of a function's generic types. A function that has none has one variant."""

    namespace: str  # holds its check, plan and cpu in the source's host section
    types: tuple[tuple[str, DType], ...]
    input_dtypes: tuple[DType, ...]
    output_dtypes: tuple[DType, ...]
    # Per output, the coarsest float type that its value is rounded to before the final store; None where it's exact.
    precisions: tuple[DType | None, ...]


@dataclass(frozen=True)
class Signature:
    name: str
    sizes: tuple[Size, ...]
    inputs: tuple[TensorArgument, ...]
    params: tuple[Param, ...]
    outputs: tuple[TensorArgument, ...]
    variants: tuple[Variant, ...]
    video: Video | None = None
    from_antares: bool = False

    @property
    def type_choices(self) -> dict[str, list[DType]]:
        types = [dict(variant.types) for variant in self.variants]
        return {name: list(dict.fromkeys(each[name] for each in types)) for name in types[0]}

    def dtypes_in(self, variant: Variant) -> dict[str, DType]:
        """By the tensors' names, inputs first."""
        names = (tensor.name for tensor in self.inputs + self.outputs)
        return dict(zip(names, variant.input_dtypes + variant.output_dtypes, strict=True))
