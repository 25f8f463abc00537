"""Finds the spinlocks that hang on AMD GPUs, in the optimised IR of the linked units.

The lanes of a wave leave a loop together. So a lane that wins a lock in a loop, and lets go only after it, waits for
lanes that wait for it. Whether lanes of one wave want the same lock isn't known until it runs, so this only warns.
"""

import contextlib
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from aotpack.errors import BuildError
from aotpack.handwritten import llvm, units
from aotpack.handwritten.compiling import optimised_ir
from aotpack.handwritten.survey import Survey
from aotpack.system.cache import cached, digest

_NAME = r'(?:[\w.-]+|"[^"]+")'
_TAKING = re.compile(rf"(%{_NAME}) = (?:cmpxchg|atomicrmw (?:volatile )?xchg) ([^,]*), i\d+ -?\d+[, ]")
_WRITING = re.compile(r"\b(?:store|cmpxchg|atomicrmw|call(?!.*@llvm\.)) ")
_LANE = re.compile(r"@llvm\.amdgcn\.(?:workitem\.id\.x|mbcnt)")
_FROM_MEMORY = re.compile(r"^(?:load|atomicrmw|cmpxchg) (?!.*addrspace\(4\))", re.M)  # 4 has the launch's sizes
_VALUE = re.compile(rf"%{_NAME}")


def spinlock_warnings(survey: Survey) -> list[str]:
    if survey.target.vendor != "amd" or not any(unit.has_swaps for unit in survey.units):
        return []
    root = survey.settings.root

    def find(scratch: Path) -> bytes:
        places = []
        with contextlib.suppress(BuildError):  # compiling the code object will say why
            places = sorted(set(_places(optimised_ir(survey, scratch), root)))
        return json.dumps(places).encode()

    inputs = units.fingerprint([unit.path for unit in survey.units], survey.settings, survey.compiler)
    return [
        f"{root / file}:{line}: warning: this spinlock never ends on AMD GPUs if lanes of one wave contend for it\n"
        "  include <aotpack/lock.h>, and write aotpack::with_lock(lock, [&] { ... })"
        for file, line in json.loads(cached(digest("spinlocks", inputs, survey.target.name), find).read_bytes())
    ]


def _places(ir: str, root: Path) -> Iterator[tuple[str, int]]:
    """The user's innermost line for each: the atomic itself is in our headers."""
    info = llvm.DebugInfo(ir)
    for function in (_Function(symbol.body) for symbol in llvm.symbols(ir) if symbol.is_function):
        for instruction in function.spins():
            places = ((root / file, line) for file, line in info.places(instruction))
            if place := next((each for each in places if each[0].is_relative_to(root)), None):
                yield place[0].relative_to(root).as_posix(), place[1]


def _reached(starts: Iterable[str], following: Callable[[str], Iterable[str]]) -> set[str]:
    found, pending = set(), list(starts)
    while pending:
        if (each := pending.pop()) not in found:
            found.add(each)
            pending += following(each)
    return found


class _Function:
    def __init__(self, body: str) -> None:
        parts = ["", *re.split(rf"^({_NAME}):.*", body, flags=re.M)]  # the first block has no label
        self._blocks = {f"%{label}": text for label, text in zip(parts[::2], parts[1::2], strict=True)}
        self._next = {label: re.findall(rf"label (%{_NAME})", text) for label, text in self._blocks.items()}
        self._previous: dict[str, list[str]] = {label: [] for label in self._blocks}
        for label, following in self._next.items():
            for each in following:
                self._previous[each].append(label)
        self._definitions = dict(re.findall(rf"^  (%{_NAME}) = (.*)", body, re.M))

    def spins(self) -> Iterator[str]:
        """The instructions that take a lock, in loops that several lanes may enter and only the winner can leave."""
        for label in _reached(["%"], self._open_to_several):
            for line in self._blocks[label].splitlines():
                if (taking := _TAKING.search(line)) and self._only_winning_ends(self._loop_of(label), *taking.groups()):
                    yield line

    def _only_winning_ends(self, loop: Collection[str], result: str, address: str) -> bool:
        text = "".join(self._blocks[label] for label in loop)
        own = set(re.findall(rf"^  (%{_NAME}) = ", text, re.M))
        counters = {value for value in own if self._definitions[value].startswith("phi ")}
        exits = [self._sources(self._test(label), own) for label in loop if not set(self._next[label]) <= {*loop}]
        only_waits = len(_WRITING.findall(text)) == 1 and counters.isdisjoint(self._sources(address, own))
        return only_waits and bool(exits) and all(result in each and counters.isdisjoint(each) for each in exits)

    def _loop_of(self, label: str) -> set[str]:
        """The innermost one's blocks. Those of a loop, less its first, hold the loops inside it."""
        loop, within = set[str](), set(self._blocks)

        def after(block: str) -> set[str]:
            return within.intersection(self._next[block])

        while label in (later := _reached(after(label), after)):
            loop = _reached([label], lambda block: later.intersection(self._previous[block]))
            within = {block for block in loop if loop.issuperset(self._previous[block])}
        return loop

    def _open_to_several(self, label: str) -> list[str]:
        """Not the branch under a test such as `threadIdx.x == 0`."""
        return self._next[label][1:] if self._picks_a_lane(self._test(label)) else self._next[label]

    def _picks_a_lane(self, value: str) -> bool:
        definition = self._definitions.get(value, "")
        if re.match(r"and i1 |select i1 .*, i1 false", definition):
            return any(map(self._picks_a_lane, _VALUE.findall(definition)))
        sources = self._sources(value, self._definitions) if re.match(r"icmp (?:samesign )?eq ", definition) else set()
        definitions = "\n".join(self._definitions[each] for each in sources)
        return bool(_LANE.search(definitions)) and not _FROM_MEMORY.search(definitions)

    def _test(self, label: str) -> str:
        """The value that picks the next block."""
        branch = re.search(rf"^  (?:br i1|switch i\d+) (%{_NAME})", self._blocks[label], re.M)
        return branch[1] if branch else ""

    def _sources(self, text: str, among: Collection[str]) -> set[str]:
        """The values that those in the text are worked out from."""

        def named(text: str) -> Iterator[str]:
            return filter(among.__contains__, _VALUE.findall(text))

        return _reached(named(text), lambda value: named(self._definitions[value]))
