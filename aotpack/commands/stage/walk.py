"""Follows what binaries need, and what that needs, to a file for each or a reason to leave it out."""

import fnmatch
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from aotpack.commands.stage import places, providers
from aotpack.commands.stage.modules import Module, Need, needs_of, read_module
from aotpack.errors import Error

SKIPPED = "you, by --skip"


@dataclass(frozen=True)
class Search:
    near: Sequence[Path]  # beside the inputs, and where the user says
    installed: Sequence[Path]
    skip: Sequence[str] = ()
    with_hip: bool = False

    @property
    def folders(self) -> list[Path]:
        return list(dict.fromkeys([*self.near, *self.installed]))

    def skips(self, name: str) -> bool:
        return any(fnmatch.fnmatchcase(name.lower(), pattern.lower()) for pattern in self.skip)


@dataclass
class Closure:
    """Everything is by a DLL's name in lower case."""

    modules: dict[str, Module]
    needs: dict[str, list[Need]] = field(default_factory=lambda: defaultdict(list))
    left_to: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    passed_over: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # a file of that name, and why


def walk(roots: Sequence[Module], search: Search) -> Closure:
    """A folder holds one DLL of a name, which must serve all that import it. So we start again when one doesn't."""
    symbols: dict[str, frozenset[str]] = defaultdict(frozenset)
    while (closure := _try_walk(roots, search, symbols)) is None:
        pass
    return closure


def _try_walk(roots: Sequence[Module], search: Search, symbols: dict[str, frozenset[str]]) -> Closure | None:
    closure = Closure({root.key: root for root in roots})
    given = set(closure.modules)
    for need in _all_needs(roots, search, closure):
        key = need.key
        is_new = key not in closure.needs and key not in given
        closure.needs[key].append(need)
        symbols[key] |= need.symbols
        if not is_new:
            if key in closure.modules and key not in given and closure.modules[key].lacks(need.symbols):
                return None
        elif provider := _provider(key, search):
            closure.left_to[key] = provider
        elif module := _choose(need, symbols[key], search, closure.passed_over[key]):
            closure.modules[key] = module
        else:
            closure.missing.append(key)
    return closure


def _all_needs(roots: Sequence[Module], search: Search, closure: Closure) -> Iterator[Need]:
    """Goes on to each module that the caller adds to the closure meanwhile."""
    waiting = deque(roots)
    while waiting:
        known = len(closure.modules)
        yield from needs_of(waiting.popleft())
        if not waiting and len(closure.modules) == known and _lacks_hip(search, closure):
            yield Need(_first_hip_runtime(search), roots[0], "loaded at run time")
        waiting.extend(list(closure.modules.values())[known:])


def _lacks_hip(search: Search, closure: Closure) -> bool:
    """Our own binaries, like many, import nothing from HIP."""
    return search.with_hip and not any(map(providers.is_hip_runtime, [*closure.modules, *closure.needs]))


def _first_hip_runtime(search: Search) -> str:
    found = (name for folder in search.folders for name in providers.HIP_RUNTIMES if places.find(folder, name))
    return next(found, providers.HIP_RUNTIMES[0])


def _provider(key: str, search: Search) -> str | None:
    if search.skips(key):
        return SKIPPED
    return None if search.with_hip and providers.is_hip_runtime(key) else providers.provider(key)


def _choose(need: Need, symbols: frozenset[str], search: Search, passed_over: list[str]) -> Module | None:
    # A DLL's own folder comes before the other toolchains', so that two releases of ROCm aren't mixed.
    own, machine = need.by.path.parent, need.by.binary.machine
    for folder in [own] if need.own_release else dict.fromkeys([*search.near, own, *search.installed]):
        if not (path := places.find(folder, need.name)):
            continue
        try:
            module = read_module(path)
        except (Error, OSError) as problem:
            passed_over.append(problem.message if isinstance(problem, Error) else f"{path}: {problem.strerror}")
            continue
        if module.binary.machine != machine:
            passed_over.append(f"{path} is for {module.binary.machine}, not {machine}")
        elif lacking := module.lacks(symbols):
            passed_over.append(f"{path} lacks {lacking[0]}" + f" and {len(lacking) - 1} more" * (len(lacking) > 1))
        else:
            return module
    return None
