"""Rewrites a stencil for the tiles that are clear of every edge, and finds which tiles those are.

In a tile, a coordinate is `unit * origin + step`. An index then splits into a base, the same for the whole tile, and
an offset that is a constant once loops are unrolled. A clamp, a wrap or a guard that always goes one way in the middle
of the picture is dropped, and leaves a limit on the origin. Reads with one base become a window in registers.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from aotpack.compiler.ir import build, solver
from aotpack.compiler.ir.expr import Axis, Buffer, Const, Expr, Load, Op, Read, Tensor, Var, reads, variables
from aotpack.compiler.ir.facts import Facts, conjuncts, is_geometric
from aotpack.compiler.ir.intervals import Interval
from aotpack.compiler.ir.polynomial import collect_terms, difference, linear_in, polynomial
from aotpack.compiler.ir.program import Program
from aotpack.compiler.ir.simplify import in_range, simplify
from aotpack.interface.dtypes import DType

MAX_CHANNELS = 4
# A limit may give this much of a typical picture to the border's slower code, on each side.
_MAX_BORDER = 0.25
_MARGIN_BYTES = 3


@dataclass(frozen=True)
class TiledAxis:
    axis: Axis
    unit: int  # tiles start at multiples of this
    size: int
    origin: Var
    step: Axis

    @staticmethod
    def of(axis: Axis, unit: int, size: int) -> "TiledAxis":
        step = Axis(Var(f"d{axis.var.name}"), build.const(0), build.const(size))
        return TiledAxis(axis, unit, size, Var(f"{axis.var.name}_origin"), step)

    @property
    def coordinate(self) -> Expr:
        return build.add(build.mul(self.unit, self.origin), self.step.var)


@dataclass(frozen=True)
class Window:
    """For each dimension a base, and the offsets from it. A row is the last `1 + len(channels)` dimensions."""

    tensor: Tensor
    buffer: Buffer
    bases: tuple[Expr, ...]
    offsets: tuple[Interval, ...]
    channels: tuple[int, ...]

    @property
    def counts(self) -> list[int]:
        return [high - low + 1 for low, high in self.offsets]

    @property
    def rows(self) -> int:
        return math.prod(self.counts[:-1])

    @property
    def width(self) -> int:
        return self.counts[-1] * math.prod(self.channels)

    @property
    def words(self) -> int:
        return self.rows * -(-self.width * self.tensor.dtype.size // 4)

    def row_start(self, steps: Sequence[Expr]) -> list[Expr]:
        """The indices of a row's first element, given how far it is along each of the other dimensions."""
        corner = [build.add(base, low) for base, (low, _) in zip(self.bases, self.offsets, strict=True)]
        return [*map(build.add, corner, steps), corner[-1], *(build.const(0) for _ in self.channels)]


@dataclass
class Interior:
    program: Program
    tiled: Sequence[TiledAxis]  # the last runs along memory
    outer: Sequence[Axis]
    unrolled: Sequence[Axis]  # the steps, the channels and the axes of windowed reductions
    windows: list[Window] = field(default_factory=list)
    # For each origin and each count, the expressions `rest` that keep `count * origin + rest >= 0`.
    limits: dict[tuple[Var, int], list[Expr]] = field(default_factory=dict)

    def rewrite(self, values: Sequence[Expr]) -> list[Expr]:
        for each in self.tiled:
            self.limits[each.origin, -each.unit] = [build.sub(each.axis.stop, each.size)]
        coordinates: dict[Expr, Expr] = {each.axis.var: each.coordinate for each in self.tiled}
        plain = [build.rewrite(build.substitute(value, coordinates), self._without_edges) for value in values]
        loads = self._make_windows(reads(*plain))
        return [build.substitute(value, loads) for value in plain]

    def origins(self, tiled: TiledAxis) -> tuple[Expr, Expr]:
        """The first and the last origin of an interior tile."""
        firsts: list[Expr] = [build.const(0)]
        lasts: list[Expr] = []
        for (origin, count), rests in self.limits.items():
            for rest in rests if origin is tiled.origin else ():
                most = build.op("floor_div", rest, abs(count))
                (firsts if count > 0 else lasts).append(build.op("neg", most) if count > 0 else most)
        return _extreme("max", firsts, self.program.facts), _extreme("min", lasts, self.program.facts)

    def split(self, index: Expr) -> tuple[Expr, Expr] | None:
        """The base and the offset, if the index is their sum."""
        if not is_geometric(index) or index.dtype is not DType.INT64:
            return None
        unrolled = {axis.var for axis in self.unrolled}
        offset = _at_zero(index, variables(index) - unrolled)
        base = _at_zero(build.sub(index, offset), unrolled)
        if difference(index, build.add(base, offset)).terms:
            return None
        return collect_terms(base), collect_terms(offset)

    def _without_edges(self, node: Expr) -> Expr:
        if not isinstance(node, Op) or not is_geometric(node) or node.args[-1].dtype is not DType.INT64:
            return node
        if variables(node).isdisjoint(each.origin for each in self.tiled):
            return node
        match node.name, node.args:
            case "add" | "sub", _:
                return collect_terms(node)
            case "floor_div" | "quotient" | "floor_mod" | "remainder", (value, Const(int(divisor))) if divisor > 0:
                return self._divided(node, value, divisor) or node
            case "floor_mod" | "remainder" | "reflect" | "symmetric", (index, size):
                return index if self._require(in_range(index, size)) else node
            case "min" | "max", (left, right):
                for small, large in ((left, right), (right, left)):
                    if self._require(build.at_most(small, large)):
                        return small if node.name == "min" else large
            case "abs", (value,) if self._require(build.at_most(0, value)):
                return value
            case "eq" | "ne", (left, right):
                if self._require(build.less(left, right)) or self._require(build.less(right, left)):
                    return Const(node.name == "ne", DType.BOOL)
            case "lt" | "le" | "gt" | "ge", _:
                if self._require(node) or self._require(build.negate(node)):
                    return Const(self._require(node), DType.BOOL)
        return node

    def _divided(self, node: Op, value: Expr, divisor: int) -> Expr | None:
        """`(4 * origin + step) // 2` is `2 * origin + step // 2`."""
        is_remainder = node.name in ("floor_mod", "remainder")
        for each in self.tiled:
            count, rest = linear_in(value, each.origin)
            if count and count % divisor == 0 and is_remainder:
                return build.op("floor_mod", rest, divisor)
            if count and count % divisor == 0:
                return build.add(build.mul(count // divisor, each.origin), build.op("floor_div", rest, divisor))
        return value if is_remainder and self._require(in_range(value, build.const(divisor))) else None

    def _require(self, condition: Expr) -> bool:
        """Limits the interior to where the condition holds at every step, if that leaves most of the picture."""
        found = [self._limit(part) for part in conjuncts(condition)]
        limits = [limit for limit in found if limit]
        if len(limits) < len(found):
            return False
        for origin, count, rest in limits:
            known = self.limits.setdefault((origin, count), [])
            gaps = {other: difference(rest, other).constant for other in known}
            if all(gap is None or gap < 0 for gap in gaps.values()):
                known[:] = [*(other for other, gap in gaps.items() if gap is None), rest]
        return True

    def _limit(self, condition: Expr) -> tuple[Var, int, Expr] | None:
        if not isinstance(condition, Op) or condition.name == "eq" or not solver.inequalities(condition):
            return None
        left, right = condition.args if condition.name in ("gt", "ge") else condition.args[::-1]
        parts = self.split(build.sub(build.sub(left, right), int(condition.name in ("lt", "gt"))))
        if parts is None:
            return None
        for each in self.tiled:
            count, rest = linear_in(parts[0], each.origin)
            if count and variables(rest) <= {*self.program.sizes, *self.program.params}:
                rest = collect_terms(build.add(rest, self._interval(parts[1])[0]))
                return (each.origin, count, rest) if self._is_mild(each, count, rest) else None
        return None

    def _is_mild(self, tiled: TiledAxis, count: int, rest: Expr) -> bool:
        typical = self.program.at(rest, self.program.aimed_sizes)
        points = self.program.points((tiled.axis,))
        inner_end = (points * _MAX_BORDER if count > 0 else points * (1 - _MAX_BORDER) - tiled.size) / tiled.unit
        return typical is not None and count * inner_end + typical >= 0

    def _interval(self, offset: Expr) -> Interval:
        return Facts.about(()).intervals.within(self.unrolled).of(offset)

    def _make_windows(self, accesses: Sequence[Read]) -> dict[Expr, Expr]:
        shared: dict[tuple[object, ...], list[tuple[Read, list[Expr], list[Expr]]]] = {}
        for read in accesses:
            if parts := self._window_parts(read):
                bases, offsets = parts
                key = read.tensor, *(frozenset(polynomial(base).terms.items()) for base in bases)
                shared.setdefault(key, []).append((read, bases, offsets))
        loads: dict[Expr, Expr] = {}
        for members in shared.values():
            tensor, bases = members[0][0].tensor, members[0][1]
            spans = [[self._interval(offsets[n]) for _, _, offsets in members] for n in range(len(bases))]
            ranges = tuple((min(low for low, _ in span), max(high for _, high in span)) for span in spans)
            channels = tuple(build.integer(size) or 0 for size in tensor.shape[len(bases) :])
            window = Window(tensor, Buffer(f"{tensor.name}_window", tensor.dtype), tuple(bases), ranges, channels)
            if self._is_inside(window):
                self.windows.append(window)
                loads |= {read: Load(window.buffer, _position(window, offsets)) for read, _, offsets in members}
        return loads

    def _window_parts(self, read: Read) -> tuple[list[Expr], list[Expr]] | None:
        """Bases up to the dimension that runs along the tile, and offsets for all. Any after it are a few channels."""
        found = [self.split(index) for index in read.indices]
        parts = [part for part in found if part]
        along = [n for n, (base, _) in enumerate(parts) if self.tiled[-1].origin in variables(base)]
        if read.tensor.values is not None or len(parts) < len(found) or len(along) != 1:
            return None
        count = along[0] + 1
        channels = [build.integer(size) for size in read.tensor.shape[count:]]
        if len(channels) > 1 or not all(size and size <= MAX_CHANNELS for size in channels):
            return None
        for (base, offset), size in zip(parts[count:], channels, strict=True):
            low, high = self._interval(offset)
            if polynomial(base).terms or low < 0 or high >= (size or 0):
                return None
        if linear_in(parts[count - 1][0], self.tiled[-1].origin)[0] <= 0:
            return None
        return [base for base, _ in parts[:count]], [offset for _, offset in parts]

    def _is_inside(self, window: Window) -> bool:
        """The whole window is loaded, even the parts that a guard would have passed over."""
        size = window.tensor.dtype.size
        slack = (-window.width * size % 4 + _MARGIN_BYTES) if size < 4 else 0
        margin = -(-slack // (size * math.prod(window.channels)))
        outer = self.program.facts.within(self.outer)
        on_tiles = []
        for n, (base, (low, high)) in enumerate(zip(window.bases, window.offsets, strict=True)):
            extra = margin if n == len(window.bases) - 1 else 0
            first, last = build.add(base, low - extra), build.add(base, high + extra)
            inside = build.all_of(build.op("ge", first, 0), build.less(last, window.tensor.shape[n]))
            if not variables(base).isdisjoint(each.origin for each in self.tiled):
                on_tiles.append(inside)
            elif not outer.proves(inside):
                return False
        return self._require(build.all_of(*on_tiles))


def _position(window: Window, offsets: Sequence[Expr]) -> Expr:
    lows = [low for low, _ in window.offsets] + [0] * len(window.channels)
    row_and_column: list[Expr] = [build.const(0), build.const(0)]
    for n, (offset, low, count) in enumerate(zip(offsets, lows, [*window.counts, *window.channels], strict=True)):
        part = n >= len(window.bases) - 1
        row_and_column[part] = build.add(build.mul(row_and_column[part], count), collect_terms(build.sub(offset, low)))
    return Op("row_and_column", tuple(row_and_column), DType.INT64)


def _at_zero(expr: Expr, zeroed: set[Var]) -> Expr:
    return build.substitute(expr, dict.fromkeys(zeroed, build.const(0)))


def _extreme(name: str, options: Sequence[Expr], facts: Facts) -> Expr:
    best = options[0]
    for option in dict.fromkeys(options[1:]):
        best = simplify(build.op(name, best, option), facts)
    return simplify(best, facts)
