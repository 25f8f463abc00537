"""A tile per block, for windows too large for registers: the block copies them to shared memory first.

A thread takes a few points of one column. Neighbouring threads then read neighbouring banks, and a thread's points
share most of what they read.
"""

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Axis, Expr, Load, Reduce, Var, children, reads, walk
from aotpack.compiler.ir.loops import Allocate, Assign, Barrier, Let
from aotpack.compiler.ir.streams import direct_variables
from aotpack.compiler.lowering import limits
from aotpack.compiler.lowering.block import Block
from aotpack.compiler.lowering.grid import THREAD_IN_BLOCK, Job, locate
from aotpack.compiler.schedules.stencils.frame import Frame
from aotpack.compiler.schedules.stencils.group import Group
from aotpack.compiler.schedules.stencils.interior import Window
from aotpack.compiler.schedules.stencils.tile import Plane, Tile

_WIDTH = 32
_LEAST_REUSE = 8
_MAX_UNROLL, _MAX_UNROLLED_NODES = 64, 1200
# A thread's points share a window inside a window, such as a patch at each offset, only if all of it is unrolled.
_MAX_NESTED_NODES = 3000


def schedule(job: Job, group: Group) -> bool:
    plane = Plane.of(group)
    if group.recomputes or not group.has_long_reduction:
        return False
    depth = job.choose("points_per_thread", 1 if plane.channels else 4, (1, 2, 4, 8)) if plane.down else 1
    width = _WIDTH if plane.down else job.threads
    height, period = job.threads // width * depth, plane.period(plane.across)
    if width % period or height % plane.period(plane.down):
        return False
    tile = plane.tile(job.program, width, height, starts_every=period)
    if tile.words * 4 > limits.USUAL_SHARED_BYTES or tile.reuse < _LEAST_REUSE:
        return False

    kernel, blocks = Frame.plan(job, tile).block_per_tile()
    for window in tile.interior.windows:
        _copy(kernel, window, job.threads)
    kernel.emit(Barrier())
    terms = (node.term for node in walk(*tile.values.values()) if isinstance(node, Reduce))
    nests = any(isinstance(node, Reduce) for node in walk(*terms))
    kernel.max_unroll, kernel.max_unrolled_nodes = _MAX_UNROLL, _MAX_NESTED_NODES if nests else _MAX_UNROLLED_NODES
    _compute(kernel, tile, depth, _downward_taps(plane))

    shape = " by ".join(str(each.size) for each in reversed(tile.interior.tiled))
    summary = f"A tile of {shape} points per block, through shared memory; along the border, one point per thread."
    job.launch(kernel, blocks, "shared_stencil", summary)
    return True


def _copy(kernel: Block, window: Window, threads: int) -> None:
    count = window.rows * window.width
    kernel.emit(Allocate(window.buffer, count, shared=True))
    slot = Var("slot")
    steps = [Axis(Var("row"), build.const(0), build.const(rows)) for rows in window.counts[:-1]]
    along = Axis(Var("along"), build.const(0), build.const(window.width))
    with kernel.loop(slot, THREAD_IN_BLOCK, build.const(count), threads) as each:
        locate(each, slot, [*steps, along], {axis.var: axis.stop for axis in (*steps, along)})
        first = kernel.memory.element(window.tensor, window.row_start([axis.var for axis in steps]))
        each.emit(Assign(Load(window.buffer, slot), Load(first.buffer, build.add(first.offset, along.var))))


def _downward_taps(plane: Plane) -> set[Var]:
    """The variables that share an index with the rows' axis."""
    indices = [index for read in reads(*plane.group.values.values()) for index in read.indices]
    return {var for used in map(direct_variables, indices) if plane.down and plane.down.var in used for var in used}


def _compute(kernel: Block, tile: Tile, depth: int, downward: set[Var]) -> None:
    *down, across = tile.interior.tiled
    kernel.emit(Let(across.step.var, build.remainder(THREAD_IN_BLOCK, across.size)))
    top = kernel.let("top", build.mul(build.quotient(THREAD_IN_BLOCK, across.size), depth))

    widths = {window.buffer: window.width for window in tile.interior.windows}

    def adapt(node: Expr) -> Expr:
        """Shared memory is flat; and with the downward taps innermost, a thread's points share their loads."""
        if isinstance(node, Load):
            row, column = children(node.offset)
            return Load(node.buffer, build.add(build.mul(row, widths[node.buffer]), column))
        if isinstance(node, Reduce):
            return Reduce(node.fold, tuple(sorted(node.axes, key=lambda axis: axis.var in downward)), node.term)
        return node

    indices = [
        *(axis.var for axis in tile.interior.outer),
        *(each.coordinate for each in tile.interior.tiled),
        *(axis.var for axis in tile.channels),
    ]
    places, values = [], []
    for row in range(depth):
        at_row: dict[Expr, Expr] = {each.step.var: build.add(top, row) for each in down}
        for tensor, value in tile.values.items():
            places.append(kernel.memory.element(tensor, [build.substitute(index, at_row) for index in indices]))
            values.append(build.rewrite(build.substitute(value, at_row), adapt))
    with kernel.loops(tile.channels) as point:
        point.emit(*map(Assign, places, point.evaluate_all(*values)))
