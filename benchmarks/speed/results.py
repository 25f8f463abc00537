"""Cases, their targets, and what was measured. All times are in microseconds."""

from dataclasses import dataclass
from typing import Literal

# A time this close to the peer's counts as no slower.
LEVEL_WITH_PEER = 0.97


@dataclass(frozen=True)
class Target:
    """A share of the floor's speed or of the peer's. Whatever aims at the floor must also keep level with the peer."""

    share: float
    of: Literal["floor", "peer"]


@dataclass(frozen=True)
class Case:
    name: str
    sizes: dict[str, int]
    stated: bool  # whether these are the spec's own sizes
    target: Target


@dataclass(frozen=True)
class Machine:
    card: str
    torch_version: str
    copy_rate: float  # in GB/s, counting bytes read and bytes written


@dataclass(frozen=True)
class Row:
    case: Case
    floor: float | None = None
    eager: float | None = None
    compiled: float | None = None
    ours: float | None = None  # only a right result is timed
    problem: str | None = None

    @property
    def peer(self) -> float | None:
        return min(filter(None, (self.eager, self.compiled)), default=None)

    def share(self, of: Literal["floor", "peer"]) -> float | None:
        other = self.floor if of == "floor" else self.peer
        return other / self.ours if other and self.ours else None

    @property
    def met(self) -> bool | None:
        """None where the target needs a peer that wasn't timed."""
        target, beside_peer = self.case.target, self.share("peer")
        if self.ours and not self.peer and target.of == "peer":
            return None
        level = target.of == "peer" or beside_peer is None or beside_peer >= LEVEL_WITH_PEER
        return level and (self.share(target.of) or 0) >= target.share


@dataclass(frozen=True)
class Run:
    machine: Machine
    rows: list[Row]
