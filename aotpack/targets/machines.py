"""Cards as the cost model sees them, from `backends/machines.toml`, which says what each field means."""

import functools
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass

from aotpack.system.resources import data_folder
from aotpack.targets import Target, select_targets


@dataclass(frozen=True, eq=False)
class Machine:
    name: str
    target: Target
    units: int
    gigahertz: float
    threads: int
    register_kib: int
    shared_kib: int
    memory_gbs: float
    cache_mib: float
    cache_gbs: float
    launch_us: float
    rates: Mapping[str, float]


@functools.cache
def all_machines() -> tuple[Machine, ...]:
    rows = tomllib.loads((data_folder("backends") / "machines.toml").read_text(encoding="utf-8"))
    return tuple(Machine(name, select_targets(row.pop("target"))[0], **row) for name, row in rows.items())


def machine_for(vendor: str) -> Machine:
    """The card that a vendor's kernels are planned for."""
    return next(machine for machine in all_machines() if machine.target.vendor == vendor)
