"""Antares' ways to write a type, a size and a tensor's declaration."""

import math
import re
from dataclasses import dataclass
from typing import Any

from aotpack.compiler.antares.plain import kind_of
from aotpack.compiler.language.declarations import require_rank_limit
from aotpack.compiler.language.limits import MAX_NAME_LENGTH
from aotpack.compiler.language.source import Span, SpecError
from aotpack.errors import did_you_mean
from aotpack.interface.dtypes import DTYPES, MAX_SIZE, DType

NAME = re.compile(rf"[A-Za-z_][A-Za-z0-9_]{{0,{MAX_NAME_LENGTH - 1}}}")

_SHORT_FORM = re.compile(r"([^\[\]]*)\[([^\[\]]*)\]")
_NAMED_SIZE = re.compile(rf"(?:({NAME.pattern}) *: *)?([0-9]{{1,30}})")


@dataclass(frozen=True)
class Extent:
    """`64`, or `L:64`, which a call may give another value."""

    value: int
    name: str | None = None


@dataclass(frozen=True, eq=False)
class Array:
    """An input, or what one statement gives. A name may stand for several in turn."""

    name: str
    shape: tuple[Extent, ...]
    declared_type: DType | None = None


def read_array(name: str, declaration: Any, span: Span) -> Array:
    require_name(name, span)
    match declaration:
        case str() if short := _SHORT_FORM.fullmatch(declaration.strip()):
            dtype, shape = short[1], [size for size in short[2].split(",") if size.strip()]
        case {"dtype": dtype, "shape": list() | tuple() as sizes}:
            shape = list(sizes)
        case _:
            hint = 'write {"dtype": "float32", "shape": [4, 8]}, or "float32[4, 8]"'
            raise SpecError(span, f"'{name}' needs a type and a shape", hint)
    require_rank_limit(len(shape), span)
    extents = tuple(read_extent(size, span) for size in shape) or (Extent(1),)
    require_fitting(name, extents, span)
    return Array(name, extents, read_type(dtype, span))


def read_type(name: Any, span: Span) -> DType:
    if not isinstance(name, str):
        raise SpecError(span, f"a type is a string such as `float32`, and this is {kind_of(name)}")
    if name.strip() in DTYPES:
        return DTYPES[name.strip()]
    if "@" in name:
        raise SpecError(span, f"custom types such as '{name:.40}' are not supported", "copy it as int32 words")
    hint = did_you_mean(name[:40], DTYPES) or f"the types are {', '.join(DTYPES)}"
    raise SpecError(span, f"'{name:.40}' is not a type", hint)


def read_extent(size: Any, span: Span) -> Extent:
    named = _NAMED_SIZE.fullmatch(size.strip()) if isinstance(size, str) else None
    value = int(named[2]) if named else size
    # `N / 2` is a float in Python, and Antares takes it.
    if not isinstance(value, int | float) or not 0 <= value <= MAX_SIZE or value != int(value):
        found = f"{size!r:.40}" if isinstance(size, int | float | str) else kind_of(size)
        raise SpecError(span, f"a size is a whole number from 0 to {MAX_SIZE:,}, or NAME:number, and this is {found}")
    return Extent(int(value), named[1] if named else None)


def require_name(name: str, span: Span) -> None:
    if not NAME.fullmatch(name):
        raise SpecError(span, f"{name!r:.40} is not a name", f"use up to {MAX_NAME_LENGTH} ASCII letters, digits and _")


def require_fitting(name: str, shape: tuple[Extent, ...], span: Span) -> None:
    if math.prod(max(extent.value, 1) for extent in shape) > MAX_SIZE:
        raise SpecError(span, f"'{name}' has more than {MAX_SIZE:,} elements, the limit")
