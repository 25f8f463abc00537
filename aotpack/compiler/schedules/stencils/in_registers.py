"""A tile per thread, from windows in registers.

Its loops are unrolled and its producers inlined, so the C++ compiler finds each value that neighbouring points share,
such as a row's sum in a separable filter, and computes it once.
"""

import math
import sys
from dataclasses import replace

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Axis, Buffer, Expr, Load, Var
from aotpack.compiler.ir.loops import Allocate, AllocateWindow, Assign, LoadRow, StorePack
from aotpack.compiler.lowering import limits
from aotpack.compiler.lowering.block import Block
from aotpack.compiler.lowering.grid import Job
from aotpack.compiler.schedules.lookups import gathers_windows
from aotpack.compiler.schedules.stencils.frame import Frame
from aotpack.compiler.schedules.stencils.group import Group, count_points
from aotpack.compiler.schedules.stencils.interior import Window
from aotpack.compiler.schedules.stencils.tile import Plane, Tile

_ROW_BYTES, _MAX_WIDTH, _MAX_HEIGHT = 16, 8, 8
_LARGE_TILE = 64
# Per byte written. With fewer than this, a stencil waits for memory, and does best with many short tiles.
_LIGHT_OPERATIONS = 4
# A default tile keeps to the first of each pair. Past the second, compilers spill or stop unrolling.
_WORDS, _WORDS_LIMIT = limits.REGISTERS // 4, limits.REGISTERS // 2
_OPERATIONS, _OPERATIONS_LIMIT = 8_000, 16_000
# Tiles that overlap by more than this would repeat more of a producer's work than storing it costs.
_MAX_OVERLAP = 2.5
_LEAST_REUSE, _LEAST_REUSE_OF_LONG = 0.25, 4


def schedule(job: Job, group: Group) -> bool:
    tile = _choose_tile(job, Plane.of(group))
    if tile is None:
        return False
    if tile.points >= _LARGE_TILE:
        # These take many registers, and small blocks leave fewer of them unused.
        job = replace(job, usual_threads=128)
    kernel, blocks = Frame.plan(job, tile).thread_per_tile()
    kernel.max_unroll = kernel.max_unrolled_nodes = sys.maxsize  # a window can only be indexed by constants
    for window in tile.interior.windows:
        _load(kernel, window)
    _compute(kernel, tile)

    shape = " by ".join(str(each.size) for each in reversed(tile.interior.tiled))
    summary = f"A tile of {shape} points per thread; along the border, one point."
    job.launch(kernel, blocks, "stencil", summary)
    return True


def _choose_tile(job: Job, plane: Plane) -> Tile | None:
    group = plane.group
    pixel_sizes = [tensor.dtype.size * count_points(plane.channels) for tensor in group.values]
    # A tile's rows are whole words, and whole periods of the indices.
    unit = math.lcm(plane.period(plane.across), *(4 // math.gcd(size, 4) for size in pixel_sizes))
    widest, tallest = (2, 1) if gathers_windows(group.values.values()) else (_MAX_WIDTH, _MAX_HEIGHT)
    width = max(min(_ROW_BYTES // max(pixel_sizes), widest) // unit, 1) * unit
    width = job.choose("tile_width", width, [each for each in (2, 4, 8, 16) if each % unit == 0])
    heights = [plane.period(plane.down) << doubling for doubling in range(5 if plane.down else 1)]
    tiles = {height: plane.tile(job.program, width, height, starts_every=width) for height in heights}

    least = tiles[heights[0]]
    possible = [
        h for h, tile in tiles.items() if 0 < tile.words <= _WORDS_LIMIT and tile.operations <= _OPERATIONS_LIMIT
    ]
    # The part of a window that the tile above has too.
    halo = max(2 * least.words - tiles[heights[1]].words, 0) if plane.down else 0
    if group.recomputes:
        possible = [h for h in possible if tiles[h].words <= _MAX_OVERLAP * (tiles[h].words - halo)]
    if not possible or (group.recomputes and least.has_loose_reads):
        return None
    most_words = max(_WORDS, 1.5 * least.words)
    good = [h for h in possible if tiles[h].words <= most_words and tiles[h].operations <= _OPERATIONS]
    shares_work = halo and least.operations > _LIGHT_OPERATIONS * width * heights[0] * sum(pixel_sizes)
    default = max((h for h in good if h <= min(tallest, _MAX_HEIGHT if shares_work else 2)), default=possible[0])
    if tiles[default].reuse < (_LEAST_REUSE_OF_LONG if group.has_long_reduction else _LEAST_REUSE):
        return None
    return tiles[job.choose("tile_height", default, possible)]


def _load(kernel: Block, window: Window) -> None:
    kernel.emit(AllocateWindow(window.buffer, window.rows, window.width))
    steps = [Axis(Var("row"), build.const(0), build.const(count)) for count in window.counts[:-1]]
    moving = [axis for axis in steps if build.integer(axis.stop) != 1]
    row: Expr = build.const(0)
    for axis in moving:
        row = build.add(build.mul(row, axis.stop), axis.var)
    with kernel.loops(moving) as each_row:
        first = window.row_start([axis.var if axis in moving else axis.start for axis in steps])
        each_row.emit(LoadRow(window.buffer, row, kernel.memory.element(window.tensor, first)))


def _compute(kernel: Block, tile: Tile) -> None:
    *down, across = tile.interior.tiled
    position = build.add(build.mul(across.step.var, tile.channel_count), tile.channels[0].var if tile.channels else 0)
    first = [
        *(axis.var for axis in tile.interior.outer),
        *(each.coordinate for each in down),
        build.mul(across.unit, across.origin),
        *(build.const(0) for _ in tile.channels),
    ]
    packs = {tensor: Buffer(f"{tensor.name}_row", tensor.dtype) for tensor in tile.values}
    with kernel.loops([each.step for each in down]) as row:
        row.emit(*(Allocate(pack, across.size * tile.channel_count) for pack in packs.values()))
        with row.loops([across.step, *tile.channels]) as point:
            for pack, value in zip(packs.values(), point.evaluate_all(*tile.values.values()), strict=True):
                point.emit(Assign(Load(pack, position), value))
        row.emit(*(StorePack(row.memory.element(tensor, first), pack, aligned=False) for tensor, pack in packs.items()))
