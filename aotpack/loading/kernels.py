"""A loaded package's hand-written kernels and device variables."""

import ctypes
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from aotpack.errors import ArgumentError, did_you_mean
from aotpack.interface import kernels
from aotpack.interface.kernel_names import declaration, flat_names
from aotpack.loading.context import Context
from aotpack.loading.marshalling import Marshaller, numpy_dtype
from aotpack.system.arguments import wrong_type

Thing = TypeVar("Thing")
Extents = int | Sequence[int]


class _Launch(ctypes.Structure):
    _fields_ = (
        ("grid", ctypes.c_uint32 * 3),
        ("block", ctypes.c_uint32 * 3),
        ("shared_bytes", ctypes.c_uint32),
        ("stream", ctypes.c_void_p),
        ("cooperative", ctypes.c_bool),
    )


class Occupancy(NamedTuple):
    per_multiprocessor: int
    resident: int  # blocks on the whole GPU, which is the limit of a cooperative launch


@dataclass(frozen=True, repr=False)
class Kernel:
    """Launched as `kernel[grid, block](arguments)`, or with `[grid, block, shared_bytes]`."""

    _context: Context
    _index: int
    description: kernels.Kernel
    _is_cooperative: bool = False

    @property
    def cooperative(self) -> "Kernel":
        """For launches in which it may synchronise the whole grid."""
        return replace(self, _is_cooperative=True)

    def occupancy(self, block: Extents, shared_bytes: int = 0) -> Occupancy:
        """How many such blocks run at once."""
        counts = ctypes.c_int(), ctypes.c_int()
        launch = self._launch(1, block, shared_bytes)
        self._context.call("kernel_occupancy", self._index, ctypes.byref(launch), *map(ctypes.byref, counts))
        return Occupancy(*(count.value for count in counts))

    def __getitem__(self, sizes: tuple[Extents, Extents] | tuple[Extents, Extents, int]) -> Callable[..., None]:
        if not isinstance(sizes, tuple) or len(sizes) not in (2, 3):
            raise wrong_type(sizes, "the launch", "[grid, block] or [grid, block, shared_bytes]")
        launch = self._launch(*sizes)
        return lambda *positional, **keywords: self._run(launch, self._bind(positional, keywords))

    def __call__(self, *_: Any, **__: Any) -> None:
        name = self.description.name
        raise ArgumentError(f"{name} has no annotation, so it needs a launch size", "call kernel[grid, block](...)")

    def __repr__(self) -> str:
        return f"<aotpack kernel {declaration(self.description)}>"

    def _launch(self, grid: Extents, block: Extents, shared_bytes: int = 0) -> _Launch:
        grid, block = _extents(grid, "the grid"), _extents(block, "the block")
        if not isinstance(shared_bytes, int | np.integer) or not 0 <= shared_bytes < 1 << 32:
            raise wrong_type(shared_bytes, "the shared memory", "a number of bytes")
        # To the C API, only an x of 0 is empty.
        grid, block = (sizes if all(sizes) else (0, 1, 1) for sizes in (grid, block))
        return _Launch(grid, block, shared_bytes, None, self._is_cooperative)

    def _bind(self, positional: Sequence[Any], keywords: Mapping[str, Any]) -> list[Any]:
        names = [parameter.name for parameter in self.description.parameters]
        by_name = names[len(positional) :]
        if len(positional) > len(names) or keywords.keys() != set(by_name):
            unknown, missing = sorted(keywords.keys() - by_name), [name for name in by_name if name not in keywords]
            problem = f"takes {len(names)} arguments, and got {len(positional)}"
            problem = f"can't take '{unknown[0]}' here" if unknown else f"needs '{missing[0]}'" if missing else problem
            raise ArgumentError(f"{self.description.name} {problem}", f"it is {declaration(self.description)}")
        return [*positional, *(keywords[name] for name in by_name)]

    def _run(self, launch: _Launch, given: Sequence[Any]) -> None:
        marshaller = Marshaller(self._context)
        pairs = zip(given, self.description.parameters, strict=True)
        data = [ctypes.create_string_buffer(marshaller.bytes_of(value, p.type, f"'{p.name}'")) for value, p in pairs]
        addresses = (ctypes.c_void_p * (len(data) + 1))(*map(ctypes.addressof, data))
        self._context.call("kernel_launch", self._index, ctypes.byref(launch), addresses)
        marshaller.copy_back()


class ByName(Mapping[str, Thing]):
    """By the names in the C header. A C++ name serves too, where only one thing has it."""

    def __init__(self, described: Sequence[kernels.Kernel] | Sequence[kernels.Variable], things: Sequence[Thing]):
        self._things = dict(zip(flat_names(described), things, strict=True))
        names = [each.name for each in described]
        self._aliases = {name: flat for name, flat in zip(names, self._things, strict=True) if names.count(name) == 1}

    def __getitem__(self, name: str) -> Thing:
        if (flat := self._aliases.get(name, name)) not in self._things:
            hint = did_you_mean(str(name), self._things) or f"there are {', '.join(self._things) or 'none'}"
            raise KeyError(f"there is no '{name}'; {hint}")
        return self._things[flat]

    def __iter__(self) -> Iterator[str]:
        return iter(self._things)

    def __len__(self) -> int:
        return len(self._things)


class Variables(ByName[Any]):
    """An item is a copy of what the device holds, and assigning to it writes there."""

    def __init__(self, context: Context, variables: Sequence[kernels.Variable]) -> None:
        super().__init__(variables, list(zip(flat_names(variables), variables, strict=True)))
        self._context = context

    def __getitem__(self, name: str) -> Any:
        flat, variable = super().__getitem__(name)
        array = np.empty((), numpy_dtype(variable.type))
        self._context.call(f"read_{flat}", ctypes.c_void_p(array.ctypes.data))
        return array[()]

    def __setitem__(self, name: str, value: Any) -> None:
        flat, variable = super().__getitem__(name)
        marshaller = Marshaller(self._context)
        data = marshaller.bytes_of(value, variable.type, f"'{name}'")
        if marshaller.has_copies:
            raise ArgumentError(f"'{name}' would point to a host array", "upload the array, and keep what that gives")
        self._context.call(f"write_{flat}", data)


def _extents(given: Extents, what: str) -> tuple[int, ...]:
    try:
        extents = (int(given),) if isinstance(given, int | np.integer) else tuple(map(operator.index, given))
    except TypeError:
        extents = ()
    if not 1 <= len(extents) <= 3 or not all(0 <= extent < 1 << 32 for extent in extents):
        raise wrong_type(given, what, "one to three whole numbers, from 0 to 2^32 - 1")
    return (*extents, 1, 1)[:3]
