"""What both kinds of tile share: the plan that divides a call into border and interior, and the border's code."""

from collections.abc import Sequence
from dataclasses import dataclass

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Axis, Expr, Var
from aotpack.compiler.ir.loops import Assign, Let, Return
from aotpack.compiler.lowering.access import Extents
from aotpack.compiler.lowering.block import Block
from aotpack.compiler.lowering.grid import BLOCK_NUMBER, THREAD_IN_BLOCK, Job, divide, locate
from aotpack.compiler.schedules.stencils.interior import TiledAxis
from aotpack.compiler.schedules.stencils.tile import Tile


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
    """Each plane has its border and then its tiles, so that the two meet in the cache where they share a line."""

    job: Job
    tile: Tile
    spans: Sequence[_Span]
    extents: Extents
    border: Expr  # points in each plane
    tiles: Expr  # in each plane

    @staticmethod
    def plan(job: Job, tile: Tile) -> "Frame":
        extents = job.extents(tile.group.axes)
        spans = _plan_spans(job.host, tile, extents)
        area, covered = build.product(span.extent for span in spans), build.product(span.covered for span in spans)
        border = job.host.let("border", build.sub(area, covered))
        return Frame(job, tile, spans, extents, border, build.product(span.tiles for span in spans))

    def thread_per_tile(self) -> tuple[Block, Expr]:
        """A kernel that has dealt with the border and found its tile's origin; and how many blocks it needs."""
        job, kernel = self.job, self.job.new_kernel()
        per_plane, threads = self._count("threads", self.border)
        number = self._locate_plane(kernel, job.own_item(kernel, threads), per_plane)
        with kernel.when(build.less(number, self.border)) as edge:
            self._border_point(edge, number)
            edge.emit(Return())
        self._locate_tile(kernel, build.sub(number, self.border))
        return kernel, job.blocks_for(threads)

    def block_per_tile(self) -> tuple[Block, Expr]:
        job, kernel = self.job, self.job.new_kernel()
        border_blocks = job.host.let("border_blocks", job.blocks_for(self.border))
        per_plane, blocks = self._count("blocks", border_blocks)
        number = self._locate_plane(kernel, kernel.let("block", BLOCK_NUMBER), per_plane)
        with kernel.when(build.less(number, border_blocks)) as edge:
            point = edge.let("point", build.add(build.mul(number, job.threads), THREAD_IN_BLOCK))
            with edge.when(build.less(point, self.border)) as inside:
                self._border_point(inside, point)
            edge.emit(Return())
        self._locate_tile(kernel, build.sub(number, border_blocks))
        return kernel, blocks

    def _count(self, name: str, for_border: Expr) -> tuple[Expr, Expr]:
        per_plane = self.job.host.let(f"{name}_per_plane", build.add(for_border, self.tiles))
        planes = build.product(self.extents[axis.var] for axis in self.tile.interior.outer)
        return per_plane, self.job.host.let(name, build.mul(planes, per_plane))

    def _locate_plane(self, kernel: Block, number: Expr, per_plane: Expr) -> Expr:
        if not self.tile.interior.outer:
            return number
        number, plane = divide(number, per_plane)
        locate(kernel, kernel.let("plane", plane), self.tile.interior.outer, self.extents)
        return kernel.let("in_plane", number)

    def _locate_tile(self, kernel: Block, number: Expr) -> None:
        counters = [Axis(Var(f"{span.tiled.axis.var.name}_tile"), build.const(0), span.tiles) for span in self.spans]
        locate(kernel, kernel.let("tile", number), counters, {axis.var: axis.stop for axis in counters})
        for span, counter in zip(self.spans, counters, strict=True):
            stride = span.tiled.size // span.tiled.unit
            origin = build.add(build.mul(counter.var, stride), span.first_origin)
            # The last tile overlaps the one before it, and both write the same bits.
            kernel.emit(Let(span.tiled.origin, build.minimum(origin, span.last_origin) if stride > 1 else origin))

    def _border_point(self, block: Block, number: Expr) -> None:
        """The rows above and below the interior come first, then the columns beside it."""
        tile = self.tile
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
