"""What a workload is, and the cases that a package's workloads give.

To add a program, put NAME.yaml in a folder of benchmarks/, and a function NAME under `@workload()`. The function takes
the spec's inputs in order, and returns its outputs, dense.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import click

from aotpack.interface.package import read_package

from .results import LEVEL_WITH_PEER, Case, Target

Peer = Callable[..., Any]
Sizes = Mapping[str, int]

LEVEL = Target(LEVEL_WITH_PEER, "peer")
HALF = Target(0.5, "peer")
_REHEARSAL_SIZE = 24


@dataclass(frozen=True)
class Workload:
    peer: Peer
    target: Target
    off_sizes: Sequence[tuple[Sizes, Target]]  # each replaces some of the spec's sizes
    tolerance: float | None = None  # None leaves it to the type; see checking.py
    outliers: float = 0  # the share of elements that may differ, where a last bit decides a choice
    reference: Peer | None = None  # what to compare with, where the peer does the same work for another result
    scales: Mapping[str, float] = field(default_factory=dict)  # of random inputs, by name
    rehearsal: Sizes = field(default_factory=dict)  # where the peer doesn't take just any sizes


WORKLOADS: dict[str, Workload] = {}


def workload(
    target: Target = LEVEL, *off_sizes: Sizes | tuple[Sizes, Target], off_target: Target = LEVEL, **checks: Any
) -> Callable[[Peer], Peer]:
    def register(peer: Peer) -> Peer:
        others = [each if isinstance(each, tuple) else (each, off_target) for each in off_sizes]
        WORKLOADS[peer.__name__] = Workload(peer, target, others, **checks)
        return peer

    return register


def cases_of(package: Path, names: Sequence[str]) -> list[Case]:
    """The stated sizes first. No names means all that the package has."""
    signatures = {signature.name: signature for signature in read_package(package).signatures}
    for name in names or signatures:
        if name not in signatures:
            raise click.ClickException(f"{package} has no {name}: build it again")
        if name not in WORKLOADS:
            raise click.ClickException(f"{name} has no peer: add one in {Path(__file__).parent}")
    cases = []
    for name, each in WORKLOADS.items():
        if name in (names or signatures):
            sizes = {size.name: size.typical or size.check for size in signatures[name].sizes}
            cases.append(Case(name, sizes, True, each.target))
            cases += [Case(name, {**sizes, **off}, False, target) for off, target in each.off_sizes]
    return sorted(cases, key=lambda case: not case.stated)


def rehearsal_sizes(name: str, sizes: Sizes) -> dict[str, int]:
    small = {size: min(value, _REHEARSAL_SIZE + value % 7) for size, value in sizes.items()}
    return {**small, **WORKLOADS[name].rehearsal}


def rehearsed(case: Case) -> Case:
    return replace(case, sizes=rehearsal_sizes(case.name, case.sizes))
