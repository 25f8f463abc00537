"""A group's values for one shape of tile, and what they'd cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from types import UnionType

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Axis, Expr, Load, Op, Reduce, Tensor, children, reads, walk
from aotpack.compiler.ir.program import Program
from aotpack.compiler.ir.streams import direct_variables
from aotpack.compiler.schedules.stencils.group import Group, count_points
from aotpack.compiler.schedules.stencils.interior import MAX_CHANNELS, Interior, TiledAxis

_MAX_PERIOD = 4


@dataclass(frozen=True)
class Plane:
    """The roles of a group's axes. A short, fixed last axis holds a pixel's channels; tiles span the two before."""

    group: Group
    outer: Sequence[Axis]
    down: Axis | None
    across: Axis
    channels: tuple[Axis, ...]

    @staticmethod
    def of(group: Group) -> "Plane":
        has_channels = len(group.axes) > 1 and 0 < (build.integer(group.axes[-1].stop) or 0) <= MAX_CHANNELS
        *others, across = group.axes[:-1] if has_channels else group.axes
        return Plane(group, others[:-1], others[-1] if others else None, across, group.axes[-1:] * has_channels)

    def period(self, axis: Axis | None) -> int:
        """After how many points the indices' pattern repeats, as it does every 2 with `x // 2`."""
        divisors = [
            divisor
            for node in walk(*self.group.values.values())
            if axis and isinstance(node, Op) and node.name in ("floor_div", "floor_mod", "quotient", "remainder")
            if 0 < (divisor := build.integer(node.args[1]) or 0) <= _MAX_PERIOD
            if axis.var in direct_variables(node.args[0])
        ]
        return period if (period := math.lcm(*divisors)) <= _MAX_PERIOD else 1

    def tile(self, program: Program, width: int, height: int, *, starts_every: int) -> "Tile":
        tiled = [TiledAxis.of(self.down, self.period(self.down), height)] if self.down else []
        tiled.append(TiledAxis.of(self.across, starts_every, width))
        values = list(self.group.values.values())
        taps = dict.fromkeys(axis for node in walk(*values) if isinstance(node, Reduce) for axis in node.axes)
        interior = Interior(program, tiled, self.outer, [*(each.step for each in tiled), *self.channels, *taps])
        rewritten = dict(zip(self.group.values, interior.rewrite(values), strict=True))
        return Tile(self.group, interior, self.channels, rewritten)


@dataclass(frozen=True)
class Tile:
    group: Group
    interior: Interior
    channels: tuple[Axis, ...]
    values: dict[Tensor, Expr]

    @property
    def channel_count(self) -> int:
        return count_points(self.channels)

    @property
    def points(self) -> int:
        return math.prod(each.size for each in self.interior.tiled) * self.channel_count

    @property
    def words(self) -> int:
        return sum(window.words for window in self.interior.windows)

    @property
    def operations(self) -> int:
        """With every loop unrolled, and nothing yet shared."""
        return self.points * _count_nodes(list(self.values.values()), Op | Load)

    @property
    def reuse(self) -> float:
        """How often each element of the windows is read."""
        loaded = sum(window.rows * window.width for window in self.interior.windows)
        return self.points * _count_nodes(list(self.values.values()), Load) / loaded if loaded else 0

    @property
    def has_loose_reads(self) -> bool:
        """Whether some memory is read along the tile other than through a window."""
        origin = self.interior.tiled[-1].origin
        loose = (read for read in reads(*self.values.values()) if read.tensor.values is None)
        return any(origin in direct_variables(*read.indices) for read in loose)


def _count_nodes(roots: Sequence[Expr], kind: type | UnionType) -> int:
    nodes = walk(*roots, enter=lambda node: () if isinstance(node, Reduce | Load) else children(node))
    return sum(
        count_points(node.axes) * _count_nodes([node.term], kind)
        if isinstance(node, Reduce)
        else isinstance(node, kind)
        for node in nodes
    )
