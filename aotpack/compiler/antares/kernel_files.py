"""Reads a kernel file that Antares saved: its comments say what the arguments are, and how each kernel is launched."""

import contextlib
import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from aotpack.compiler.antares.code import Code
from aotpack.compiler.antares.declarations import Array, read_array
from aotpack.compiler.language.limits import MAX_SPEC_BYTES, MAX_STATEMENTS
from aotpack.compiler.language.source import Source, Span, SpecError
from aotpack.errors import Error
from aotpack.text.reading import decode, plain

Extents = tuple[int, ...]  # x, y and z

_GLOBALS = re.compile(r"^//[ \t]*GLOBALS:(.*)", re.M)
_BACKEND = re.compile(r"^//[ \t]*BACKEND:[ \t]*(\S+)", re.M)
_PROGRAM = re.compile(r"^//[ \t]*COMPUTE_V1:[ \t]*", re.M)
_VALUES = re.compile(r"^//[ \t]*VAMAP:(.*)", re.M)
_LOCAL = re.compile(r"^//[ \t]*LOCAL:[ \t]*(?:(\w+)[ \t]+--)?(.*)", re.M | re.A)
_EXTENT = re.compile(r"//[ \t]*\[thread_extent\][ \t]*(blockIdx|threadIdx)\.([xyz])[ \t]*=[ \t]*(.*)")
_ITEM = re.compile(r"\s*+(\w++)\s*+:\s*+([^\[\]:]++\[[\d\s,]*+\])\s*+(?:,|$)")
_NAMED_VALUE = re.compile(r"(?<![^\s,\[\"'`:])(?:\w++/_)?([A-Za-z]\w*+) *: *(-?\d{1,18}(?:\.\d+)?)")
_TRAILER = re.compile(r"(?:\n(?://)?[ \t]*##.*)*")
_MOST_TRIES = 4
# TVM ends a block's reduction with steps that trust a warp to run in lockstep, which NVIDIA and sim don't promise.
_LOCKSTEP_LINE = re.compile(r"^(?=.*red_buf)(?: *+\w++ w_\d+_\d+ = .*|.* = w_\d++_\d++);$", re.M)
_SYNC = "__syncwarp(__activemask());  // added by aotpack"
# It hides helpers from the host's pass, where clang, unlike nvcc, still reads the kernels.
_DEVICE_ONLY = re.compile(r"^#if \(__CUDA_ARCH__ >= 600\)$", re.M)


@dataclass(frozen=True)
class Launch:
    kernel: str
    arguments: tuple[Array, ...]
    grid: Extents
    block: Extents
    has_atomics: bool
    span: Span


@dataclass(frozen=True)
class KernelFile:
    inputs: tuple[Array, ...]
    outputs: tuple[Array, ...]
    scratch: tuple[Array, ...]
    launches: tuple[Launch, ...]
    values: dict[str, float]  # for the parameters that VAMAP adds
    program: Source | None  # its COMPUTE_V1


def read_kernel_file(data: bytes, path: Path) -> KernelFile:
    source = Source(path, plain(decode(data, path)))
    header = _GLOBALS.search(source.text)
    assert header
    arrays: dict[str, Array] = {}
    inputs, outputs = _sides(source, header, arrays)
    if not outputs or len(arrays) < len(inputs + outputs):
        raise SpecError(Span(source, *header.span()), "GLOBALS needs an output, and a name of its own for each tensor")
    starts = list(_LOCAL.finditer(source.text))
    if not 0 < len(starts) <= MAX_STATEMENTS:
        found = f"{path} has {len(starts):,} `// LOCAL:` lines"
        raise Error(found, f"one goes before each kernel, of 1 to {MAX_STATEMENTS:,}, and gives its arguments")
    ends = [*(start.start() for start in starts[1:]), len(source.text)]
    launches = tuple(_launch(source, start, end, arrays) for start, end in zip(starts, ends, strict=True))
    program = program_in(source)
    given = f"{program.text if program else ''} {' '.join(_VALUES.findall(source.text))}"
    values = {name: float(value) if "." in value else int(value) for name, value in _NAMED_VALUE.findall(given)}
    return KernelFile(inputs, outputs, tuple(arrays.values())[len(inputs + outputs) :], launches, values, program)


def device_source(data: bytes, path: Path) -> bytes:
    """The file as a compiler needs it. Each line keeps its number, and a second pass changes nothing."""
    text = decode(data, path)
    backend = _BACKEND.search(text)
    if backend and not backend[1].startswith(("c-rocm", "c-cuda")):
        hint = f"make new kernels from its program: aotpack save {path} -o kernel.cpp"
        raise Error(f"{path} holds Antares' code for {backend[1]:.40}, which is not HIP or CUDA", hint)
    if place := _program_place(Source(path, text)):
        commented = re.sub(r"\n(?!//)", "\n//", text[place.start : place.end])
        text = text[: place.start] + commented + text[place.end :]
    if "wmma" not in text:
        text = re.sub(r"^(?=#include <mma\.h>)", "// ", text, flags=re.M)
    text = _DEVICE_ONLY.sub(r"\g<0> || !defined(__CUDA_ARCH__)", _LOCKSTEP_LINE.sub(r"\g<0> " + _SYNC, text))
    return text.encode("utf-8", "surrogateescape")


def program_in(source: Source) -> Source | None:
    place = _program_place(source)
    return Source(Path(f"{source.path} (COMPUTE_V1)"), _uncommented(place)) if place else None


def _program_place(source: Source) -> Span | None:
    """Antares writes a program of several lines as it is, with no `//` before the later ones."""
    label = _PROGRAM.search(source.text)
    if label is None:
        return None
    start = label.end()
    text = source.text[start : start + MAX_SPEC_BYTES]
    for end in itertools.islice(_ends_of_calls(text), _MOST_TRIES):
        with contextlib.suppress(SpecError):
            place = Span(source, start, start + end)
            Code(place, _uncommented(place).removeprefix("-").lstrip()).statements()
            trailer = _TRAILER.match(text, end)
            return Span(source, start, start + (trailer.end() if trailer else end))
    return Span(source, start, start + len(text.partition("\n")[0]))


def _ends_of_calls(text: str) -> Iterator[int]:
    """Of each line, from the one that has einstein_v2 on, that leaves no bracket open."""
    depth, has_begun = 0, False
    for line in re.finditer(r"^.*$", text, re.M):
        depth += line[0].count("(") - line[0].count(")")
        has_begun |= "einstein_v2" in line[0]
        if has_begun and depth <= 0:
            yield line.end()


def _uncommented(place: Span) -> str:
    return place.source.text[place.start : place.end].replace("\n//", "\n")


def _launch(source: Source, local: re.Match[str], end: int, arrays: dict[str, Array]) -> Launch:
    span = Span(source, *local.span())
    if local[1] is None:
        raise SpecError(span, "expected `// LOCAL: KERNEL -- INPUTS -> OUTPUTS`")
    known = set(arrays)
    inputs, outputs = _sides(source, local, arrays)
    if unwritten := next((array.name for array in inputs if array.name not in known), None):
        raise SpecError(span, f"'{unwritten}' is neither in GLOBALS nor an output of an earlier kernel")
    extents: dict[tuple[str, str], int] = {}
    for found in _EXTENT.finditer(source.text, local.end(), end):
        count = int(found[3]) if re.fullmatch(r"[0-9]{1,10}\s*", found[3]) else 0
        if count < 1:
            raise SpecError(Span(source, *found.span()), "an extent is a whole number, 1 or more")
        if (earlier := extents.setdefault((found[1], found[2]), count)) != count:
            raise SpecError(Span(source, *found.span()), f"{found[1]}.{found[2]} is {earlier} earlier in this kernel")
    grid, block = (tuple(extents.get((kind, axis), 1) for axis in "xyz") for kind in ("blockIdx", "threadIdx"))
    if math.prod(block) > 1024:
        raise SpecError(span, f"this kernel's extents make blocks of {math.prod(block):,} threads; 1,024 is the most")
    return Launch(local[1], inputs + outputs, grid, block, "atomic" in source.text[local.end() : end].lower(), span)


def _sides(source: Source, line: re.Match[str], arrays: dict[str, Array]) -> list[tuple[Array, ...]]:
    """Of `INPUTS -> OUTPUTS`. What is new joins `arrays`, and the rest must agree with them."""
    span, sides = Span(source, *line.span()), line.groups()[-1].split("->")
    if len(sides) != 2:
        raise SpecError(span, "expected the inputs, `->`, and the outputs")
    return [tuple(_items(side.strip(), span, arrays)) for side in sides]


def _items(text: str, span: Span, arrays: dict[str, Array]) -> Iterator[Array]:
    position = 0
    while position < len(text):
        item = _ITEM.match(text, position)
        if item is None:
            raise SpecError(span, f"expected an item such as `a:float32[4, 8]`, and found '{text[position:]:.40}'")
        array = read_array(item[1], item[2], span)
        known = arrays.setdefault(array.name, array)
        if (known.shape, known.declared_type) != (array.shape, array.declared_type):
            raise SpecError(span, f"'{array.name}' has another type or shape earlier in the file")
        yield known
        position = item.end()
