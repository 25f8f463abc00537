"""Loads a region of a tensor in whole rows, from the nearest place that is all inside. Edges are then pushed in."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from aotpack.compiler.ir import build
from aotpack.compiler.ir.build import int32
from aotpack.compiler.ir.expr import Expr, Read, Var
from aotpack.compiler.ir.loops import Construct, Invoke, Template
from aotpack.compiler.lowering import access
from aotpack.compiler.lowering.block import Block
from aotpack.compiler.schedules.tiles import rows
from aotpack.compiler.schedules.tiles.forms import ZERO, Span
from aotpack.compiler.schedules.tiles.regions import Region
from aotpack.compiler.schedules.tiles.rows import WIDEST, WORD, Loading
from aotpack.compiler.schedules.tiles.unrolling import Point, named, points, position, rolled


class Writer(Protocol):
    host: Block
    small: dict[Expr, Expr]
    multiples: dict[Expr, int]
    residues: dict[Expr, int]

    def coordinate(self, span: Span, local: Expr) -> Expr: ...

    def at(self, region: Region, value: Expr, point: Point) -> Expr: ...


def load_windows(block: Block, writer: Writer, regions: Sequence[Region]) -> dict[Region, Var]:
    windows = [_Window(block, writer, region) for region in regions]
    usable = writer.host.let("has_rows", build.all_of(*(window.usable for window in windows)))
    aligned = writer.host.let("has_packs", build.all_of(*(window.aligned for window in windows)))
    packs, words, none, otherwise = (block.nested() for _ in range(4))
    for window in windows:
        window.load(packs, "load")
        window.load(words, "load_anywhere")
        none.emit(Invoke(window.var, "clear"))
    if aligned is build.TRUE:
        block.branch(usable, packs, none)
    else:
        otherwise.branch(usable, words, none)
        block.branch(build.all_of(usable, aligned), packs, otherwise)
    for window in windows:
        window.push_edges(block, usable)
    return {region: window.var for region, window in zip(regions, windows, strict=True)}


def row_and_column(region: Region, at: Sequence[Expr]) -> tuple[Expr, Expr]:
    assert region.stage.fetch
    fetch, spans = region.stage.fetch, region.spans
    row = [spans[-2], Span({}, 0, fetch.channels - 1)] if fetch.channels else spans[-1:]
    return int32(position(spans[: -len(row)], at[: -len(row)])), int32(position(row, at[-len(row) :]))


class _Window:
    def __init__(self, block: Block, writer: Writer, region: Region) -> None:
        assert region.stage.fetch
        self._writer, self._region, self._fetch = writer, region, region.stage.fetch
        source, channels = self._fetch.source, self._fetch.channels
        self._outer, self._along = (len(each) - self._fetch.row_axes for each in (region.spans, source.indices))
        span, size = region.spans[self._outer], source.dtype.size
        pixel, width = size * max(channels, 1), rows.row_width(region)
        self._width = width + -width * size % WORD // size
        conditions = [build.equal(writer.host.memory.layout(source.tensor).strides[-2], channels)] if channels else []
        pack = skew = 0
        self.aligned: Expr = build.TRUE
        if rows.loading(region, writer.multiples) is Loading.PACKS:
            pack = rows.alignment(region, writer.multiples) if span.base else math.gcd(WIDEST, width * size)
            start = span.low + sum(count * writer.residues.get(symbol, 0) for symbol, count in span.base.items())
            skew = int(start) * pixel % pack
            self.aligned = access.has_aligned_rows(writer.host, source.tensor, pack // size, self._along)
        self.var = Var(f"{source.tensor.name}_window")
        shape = math.prod(each.count for each in region.spans[: self._outer]), self._width
        block.emit(
            Construct(self.var, Template("Window", (source.dtype, *shape, *[pack // WORD, skew // WORD] * bool(pack))))
        )

        # In pixels: the length of a row, and the steps in which it can move and stay aligned.
        self._reach, grain = -(-self._width * size // pixel), pack // math.gcd(pack, pixel) if pack and span.base else 1
        last = build.sub(source.tensor.shape[self._along], self._reach)
        self._grain = grain
        self.usable = build.all_of(*conditions, build.at_most(grain - 1, last))
        self._first = named(block, "first", writer.coordinate(span, build.const(span.low)))

        def outside(name: str, excess: Expr) -> Expr:
            moved = (
                build.op("bit_and", build.add(build.maximum(excess, 0), grain - 1), -grain)
                if grain > 1
                else build.maximum(excess, 0)
            )
            return named(block, name, moved) if block.intervals.of(excess)[1] > 0 else ZERO

        self._before = outside("before", build.sub(0, self._first))
        self._after = outside("after", build.sub(self._first, build.substitute(last, writer.small)))

    def load(self, block: Block, method: str) -> None:
        source, across = self._fetch.source, self._fetch.source.indices[: self._along]
        start = build.sub(build.add(self._first, self._before), self._after)
        in_row = dict.fromkeys(self._region.stage.axes[self._outer :], ZERO)
        with self._rows(block) as (each, point):
            *indices, present = (
                self._writer.at(self._region, part, {**point, **in_row})
                for part in (*across, self._fetch.row_is_present)
            )
            first = Read(source.tensor, (*indices, start, *[ZERO] * bool(self._fetch.channels)))
            each.emit(
                Invoke(self.var, method, (self._number(each, point), each.evaluate(first), each.evaluate(present)))
            )

    def push_edges(self, block: Block, usable: Expr) -> None:
        """Where rows aren't `usable`, that is every element."""
        stage, channels = self._region.stage, max(self._fetch.channels, 1)
        before, after, reach = self._before, self._after, build.const(self._reach)
        if not self._fetch.has_rule:  # a row that is all outside is then one that nothing needs
            before, after = (
                build.select(build.less(each, self._reach + self._grain), each, ZERO) for each in (before, after)
            )
        for method, pixels in (("push_front", before), ("push_back", build.select(usable, after, reach))):
            if pixels is ZERO:
                continue
            count = named(block, "outside", build.minimum(build.mul(pixels, channels), self._width))
            with rolled(block, "pushed", ZERO, count, 1) as (turn, pushed):
                at = (
                    build.sub(build.sub(count, pushed), 1)
                    if method == "push_front"
                    else build.add(build.sub(self._width, count), pushed)
                )
                at = named(turn, "element", at)
                place = (
                    build.add(build.quotient(at, channels), self._region.spans[self._outer].low),
                    build.remainder(at, channels),
                )
                in_row = dict(zip(stage.axes[self._outer :], place, strict=False))
                with self._rows(turn) as (each, point):
                    value = each.evaluate(self._writer.at(self._region, stage.value, {**point, **in_row}))
                    each.emit(Invoke(self.var, method, (self._number(each, point), value)))

    def _rows(self, block: Block) -> AbstractContextManager[tuple[Block, Point]]:
        return points(block, self._region.stage.axes[: self._outer], self._region.spans[: self._outer], {})

    def _number(self, block: Block, point: Point) -> Expr:
        return int32(block.evaluate(position(self._region.spans[: self._outer], [*point.values()])))
