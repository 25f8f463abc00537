"""The kernel: a block multiplies one tile, a step of the depth at a time, while it fetches the next step."""

from collections.abc import Sequence
from dataclasses import replace

from aotpack.compiler.ir import build
from aotpack.compiler.ir.build import int32, int64
from aotpack.compiler.ir.expr import Axis, Expr, Var
from aotpack.compiler.ir.loops import Barrier, Construct, Invoke, Template
from aotpack.compiler.lowering.block import Block
from aotpack.compiler.lowering.grid import BLOCK_NUMBER, Job, divide
from aotpack.compiler.schedules.contractions.fetching import Fetcher, Step, matrix_type
from aotpack.compiler.schedules.contractions.indexing import Sizes, point_at
from aotpack.compiler.schedules.contractions.parts import Part
from aotpack.compiler.schedules.contractions.results import Corner, Results
from aotpack.compiler.schedules.contractions.shapes import Shape
from aotpack.interface.dtypes import DType

_BAND = 8  # blocks go down this many tiles before they go across, so those that run together share cached operands
_PREFETCH_STEPS = 2


def launch(job: Job, results: Results, sizes: Sizes, packed: Sequence[Expr], shape: Shape, part: Part) -> None:
    """`packed` has each operand's `is_packed`."""
    host, contraction, counts = job.host, results.contraction, part.counts
    tiles = host.let("tiles", int32(counts.tiles(shape)))
    steps = host.let("steps", int32(counts.steps(shape)))
    taps = host.let("tap_count", int32(counts.taps))
    splits = results.splits if shape.may_split else build.const(1)

    kernel = job.new_kernel()
    number, split = kernel.let("block", int32(BLOCK_NUMBER)), None
    start, stop = int32(0), steps
    if shape.may_split:
        grains = build.ceil_div(steps, build.mul(int32(splits), shape.split_grain))
        share = host.let("steps_per_split", build.mul(grains, shape.split_grain))
        number, split = divide(number, tiles)
        number, split = kernel.let("number", number), kernel.let("split", split)
        start = kernel.let("start", build.mul(split, share))
        stop = kernel.let("stop", build.minimum(build.add(start, share), steps))
    corner = _corner(host, kernel, number, contraction.batch, part, sizes, shape)
    left = Fetcher(contraction, contraction.left, shape, sizes, shape.rows, packed[0])
    right = Fetcher(contraction, contraction.right, shape, sizes, shape.columns, packed[1])
    left.start(kernel, corner.row)
    right.start(kernel, corner.column)
    tile, types = Var("tile"), (matrix_type(contraction), left.panel_type, right.panel_type)
    kernel.emit(Construct(tile, Template("Tile", (*types, shape.threads))))

    def step_at(block: Block, number: Expr) -> Step:
        # Taps change fastest: they read much the same memory.
        tap, chunk = divide(number, taps) if contraction.taps else (number, number)
        around = {**corner.batch_point, **point_at(block, block.let("tap", tap), contraction.taps, sizes.extents)}
        copy = block.let("copy", build.op("bit_and", number, 1))
        return Step(copy, block.let("first", build.mul(chunk, shape.depth)), around)

    def fetch(block: Block, step: Step) -> None:
        left.fetch(block, step)
        right.fetch(block, step)

    fetch(kernel, step_at(kernel, start))
    count = Var("step", DType.INT32)
    with kernel.loop(count, start, stop) as each:
        step = step_at(each, count)
        _fill_panels(each, tile, (left, right), step, sizes, shape)
        with each.when(build.less(build.add(count, 1), stop)) as more:
            following = step_at(more, build.add(count, 1))
            fetch(more, following)
            later = replace(following, first=build.add(following.first, _PREFETCH_STEPS * shape.depth))
            left.prefetch(more, later, build.quotient(corner.column, shape.columns))
            right.prefetch(more, later, build.quotient(corner.row, shape.rows))
        each.emit(Invoke(tile, "multiply", (left.panel, right.panel, step.copy)))
    results.write(kernel, tile, sizes, corner, split)

    job.launch(kernel, build.mul(int64(tiles), splits), shape.name, shape.summary, shape.threads, shape.per_unit)


def _fill_panels(block: Block, tile: Var, fetchers: Sequence[Fetcher], step: Step, sizes: Sizes, shape: Shape) -> None:
    """One barrier a step is enough: whoever has passed it has also finished with the other copy."""
    for fetcher in fetchers:
        fetcher.put(block, step.copy)
    if any(fetcher.is_plain_copy for fetcher in fetchers):
        block.emit(Invoke(tile, "await_copies"))
    left_over = block.let("left_over", build.sub(sizes.depth, step.first))
    with block.when(build.less(left_over, shape.depth)) as last:
        last.emit(Barrier())
        last.emit(*(Invoke(each.panel, "clear", (step.copy, left_over, int32(shape.threads))) for each in fetchers))
    block.emit(Barrier())


def _corner(
    host: Block, kernel: Block, number: Expr, batch_axes: Sequence[Axis], part: Part, sizes: Sizes, shape: Shape
) -> Corner:
    counts = part.counts
    down = host.let("tiles_down", int32(build.ceil_div(counts.rows, shape.rows)))
    across = host.let("tiles_across", int32(build.ceil_div(counts.columns, shape.columns)))
    batch = int32(0)
    if batch_axes:
        number, batch = divide(number, build.mul(down, across))
        number, batch = kernel.let("in_batch", number), kernel.let("batch", batch)
    in_band, band = divide(number, build.mul(across, _BAND))
    in_band, top = kernel.let("in_band", in_band), kernel.let("top", build.mul(band, _BAND))
    row, column = divide(in_band, kernel.let("band_height", build.minimum(build.sub(down, top), _BAND)))
    return Corner(
        batch,
        point_at(kernel, batch, batch_axes, sizes.extents),
        kernel.let("first_row", build.add(build.mul(build.add(top, row), shape.rows), int32(part.first_row))),
        kernel.let("first_column", build.add(build.mul(column, shape.columns), int32(part.first_column))),
    )
