"""What both kinds of tile share: the plan that divides a call into border and interior, and the border's code."""

from collections.abc import Sequence
from dataclasses import dataclass

from aotpack.ir import build
from aotpack.ir.expr import Axis, Expr, Var
from aotpack.ir.loops import Assign, Let, Return
from aotpack.scheduling.access import Extents
from aotpack.scheduling.block import Block
from aotpack.scheduling.grid import BLOCK_NUMBER, Job, divide, locate
from aotpack.scheduling.stencils.interior import TiledAxis
from aotpack.scheduling.stencils.tile import Tile


@dataclass(frozen=True)
class _Span:
    """The interior along one axis, at this call's sizes."""

    tiled: TiledAxis
    extent: Expr
    first_origin: Expr
    last_origin: Expr
    tiles: Expr
    covered: Expr  # points, from `start`

    @property
    def start(self) -> Expr:
        return build.mul(self.first_origin, self.tiled.unit)

    def outside(self, position: Expr) -> Expr:
        """The coordinate of the `position`th point that isn't covered."""
        return build.select(build.less(position, self.start), position, build.add(position, self.covered))


@dataclass(frozen=True)
class Frame:
    kernel: Block  # only the interior's blocks get past what it holds
    tile: Tile
    spans: Sequence[_Span]
    extents: Extents
    border_blocks: Expr
    tiles: Expr

    @staticmethod
    def start(job: Job, tile: Tile) -> "Frame":
        host = job.host
        extents = job.extents(tile.group.axes)
        spans = _plan_spans(host, tile, extents)
        planes = build.product(extents[axis.var] for axis in tile.interior.outer)
        tiles = host.let("tiles", build.product([planes, *(span.tiles for span in spans)]))
        area, covered = build.product(span.extent for span in spans), build.product(span.covered for span in spans)
        per_plane = host.let("border_per_plane", build.sub(area, covered))
        border = host.let("border", build.mul(planes, per_plane))
        border_blocks = host.let("border_blocks", job.blocks_for(border))

        frame = Frame(job.new_kernel(), tile, spans, extents, border_blocks, tiles)
        with frame.kernel.when(build.less(BLOCK_NUMBER, border_blocks)) as edge:
            frame._border_point(edge, job.own_item(edge, border), per_plane)
            edge.emit(Return())
        return frame

    def locate_tile(self, number: Expr) -> None:
        counters = [Axis(Var(f"{span.tiled.axis.var.name}_tile"), build.const(0), span.tiles) for span in self.spans]
        counts = self.extents | {axis.var: axis.stop for axis in counters}
        locate(self.kernel, number, [*self.tile.interior.outer, *counters], counts)
        for span, counter in zip(self.spans, counters, strict=True):
            stride = span.tiled.size // span.tiled.unit
            origin = build.add(build.mul(counter.var, stride), span.first_origin)
            # The last tile overlaps the one before it, and both write the same bits.
            self.kernel.emit(Let(span.tiled.origin, build.minimum(origin, span.last_origin) if stride > 1 else origin))

    def _border_point(self, block: Block, number: Expr, per_plane: Expr) -> None:
        """In each plane: the rows above and below the interior, then the columns beside it."""
        tile = self.tile
        if tile.interior.outer:
            number, plane = divide(number, per_plane)
            number = block.let("in_plane", number)
            locate(block, block.let("plane", plane), tile.interior.outer, self.extents)
        *down, across = self.spans
        if down:
            (rows,) = down
            in_full_rows = block.let("in_full_rows", build.mul(build.sub(rows.extent, rows.covered), across.extent))
            beside = block.let("beside", build.op("ge", number, in_full_rows))
            number = block.let("position", build.select(beside, build.sub(number, in_full_rows), number))
            width = block.let("width", build.select(beside, build.sub(across.extent, across.covered), across.extent))
            column, row = divide(number, width)
            column, row = block.let("column", column), block.let("row", row)
            block.emit(Let(rows.tiled.axis.var, build.select(beside, build.add(row, rows.start), rows.outside(row))))
            block.emit(Let(across.tiled.axis.var, build.select(beside, across.outside(column), column)))
        else:
            block.emit(Let(across.tiled.axis.var, across.outside(number)))
        values, indices = tile.group.values, [axis.var for axis in tile.group.axes]
        with block.loops(tile.channels) as point:
            for tensor, value in zip(values, point.evaluate_all(*values.values()), strict=True):
                point.emit(Assign(block.memory.element(tensor, indices), value))


def _plan_spans(host: Block, tile: Tile, extents: Extents) -> list[_Span]:
    ends = {}
    for each in tile.interior.tiled:
        first, last = tile.interior.origins(each)
        ends[each] = host.let(f"{each.axis.var.name}_first", first), host.let(f"{each.axis.var.name}_last", last)
    # A row is loaded or stored in one piece, so its pixels can't be padded.
    interleaved = [(window.tensor, count) for window in tile.interior.windows for count in window.channels]
    interleaved += [(tensor, tile.channel_count) for tensor in tile.values if tile.channels]
    dense = [build.equal(host.memory.layout(tensor).strides[-2], count) for tensor, count in interleaved]
    exists = host.let("has_interior", build.all_of(*(build.at_most(*pair) for pair in ends.values()), *dense))

    spans = []
    for each, (first, last) in ends.items():
        name, travel, none = each.axis.var.name, build.sub(last, first), build.const(0)
        count = build.add(build.ceil_div(travel, each.size // each.unit), 1)
        covered = build.add(build.mul(travel, each.unit), each.size)
        count = host.let(f"{name}_tiles", build.select(exists, count, none))
        covered = host.let(f"{name}_covered", build.select(exists, covered, none))
        spans.append(_Span(each, extents[each.axis.var], first, last, count, covered))
    return spans
