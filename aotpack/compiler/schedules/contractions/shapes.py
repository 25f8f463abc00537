"""The few tiles that a contraction is compiled for, and the counts that the plan works out for a call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Axis, Expr, Var
from aotpack.compiler.lowering.grid import Job
from aotpack.compiler.lowering.limits import SHARED_BYTES
from aotpack.compiler.rewrites.fusion import cost_of
from aotpack.compiler.schedules.contractions.pattern import Contraction, Operand
from aotpack.interface.dtypes import DType

PACK_BYTES = 16
_MIN_ROWS = 16  # of a wave's part, as in backends/common/tiles.h
_MAX_TOTALS = 128 * 256
_PRODUCTS_PER_INSTRUCTION = 128  # in float16, in the time that an epilogue takes for a simple one
_MAX_FETCHED_BYTES = 128  # what a thread holds in registers on their way to shared memory


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    depth: int
    threads: int
    may_split: bool = True
    packed: bool | None = None  # whether it loads packs or elements; None has the code for both
    split_grain: int = 1  # a split sum is cut at multiples of this many steps
    per_unit: int = 1  # the blocks that must fit a compute unit's registers together

    @property
    def name(self) -> str:
        return f"tiles{self.rows}x{self.columns}" + "_unaligned" * (self.packed is False)

    @property
    def summary(self) -> str:
        loads = {True: ", where rows are aligned", False: ", at any alignment", None: ""}[self.packed]
        return f"A matrix product in tiles of {self.rows} x {self.columns}, {self.depth} deep{loads}."


def shapes(job: Job, contraction: Contraction) -> list[Shape]:
    """Largest first: one for outputs that fill the device, and smaller ones that can also split the sum."""
    if contraction.reduction.dtype.size == 8:
        return [_fitted(contraction, 64, 64, job.choose("tile_depth", 8, (16,)), 16)]
    halves = contraction.element is DType.FLOAT16
    depth = job.choose("small_tile_depth", 64, (32,)) if halves else job.choose("small_tile_depth", 16, (8, 32))
    medium = _fitted(contraction, 64, 64, depth, job.choose("small_totals_per_thread", 32, (16, 64)))
    large = replace(_large(job, contraction), may_split=False)
    if not halves:
        return [large, medium, _fitted(contraction, 32, 32, depth, 16)]
    if not (contraction.left.packable or contraction.right.packable):
        return [large, medium]
    # Matrix instructions leave neither the time nor the registers for two ways of loading in one kernel.
    unaligned = _fitted(contraction, 64, 128, 32, 32)
    # Alignment must not change the order of a sum: neither where it is cut, nor how its taps take turns.
    if contraction.taps:
        depth = min(large.depth, medium.depth, unaligned.depth)
        large, medium, unaligned = (replace(shape, depth=depth) for shape in (large, medium, unaligned))
    unaligned = replace(unaligned, packed=False, split_grain=medium.depth // unaligned.depth)
    return [replace(large, packed=True), replace(medium, packed=True), unaligned]


def _large(job: Job, contraction: Contraction) -> Shape:
    operands, halves = (contraction.left, contraction.right), contraction.element is DType.FLOAT16
    typical_rows, typical_columns = (job.program.points(operand.lines) for operand in operands)
    # Twice the totals leave registers for nothing but copying.
    only_copies = halves and all(operand.is_plain and len(operand.lines) == 1 for operand in operands)
    # A block that has a unit to itself leaves the matrix instructions idle all through its epilogue.
    roomy = only_copies and not _has_long_epilogue(job, contraction)
    rows, columns = 128, 256 if roomy else 128
    long_side = 256 if roomy or not halves else 128
    if typical_rows <= 64:
        rows, columns = max(_power_above(typical_rows), _MIN_ROWS), long_side
    elif typical_columns <= columns // 2:
        rows, columns = long_side, _power_above(typical_columns)
    shape = _fitted(
        contraction,
        job.choose("tile_rows", rows, (32, 64, 128, 256)),
        job.choose("tile_columns", columns, (32, 64, 128, 256)),
        job.choose("tile_depth", 32, (16, 64)) if halves else job.choose("tile_depth", 8, (16, 32)),
        job.choose("totals_per_thread", 64, (32, 128)),
    )
    # Of such threads, totals and depth, two blocks just fit.
    may_pair = only_copies or contraction.element is DType.FLOAT32
    pair = 256, 128 * 128, 32 if halves else 8
    paired = may_pair and (shape.threads, shape.rows * shape.columns, shape.depth) == pair
    return replace(shape, per_unit=2 if paired else 1)


def _has_long_epilogue(job: Job, contraction: Contraction) -> bool:
    total = Var("total", contraction.reduction.dtype)
    cost = cost_of(build.substitute(job.equation.value, {contraction.reduction: total}), job.program)
    return cost * _PRODUCTS_PER_INSTRUCTION > job.program.points(contraction.reduction.axes)


def _power_above(count: int) -> int:
    return 1 << (count - 1).bit_length()


def _fitted(contraction: Contraction, rows: int, columns: int, depth: int, totals_per_thread: int) -> Shape:
    """The nearest shape that every target has the threads, registers and shared memory for."""
    size = contraction.element.size
    narrowest = 64 if size == 2 else 32  # a wave's part must give each lane a run of columns
    columns = max(columns, narrowest)
    rows = min(rows, _MAX_TOTALS // columns)
    threads = min(max(rows * columns // max(totals_per_thread, _MIN_ROWS * narrowest // 32), 64), 256)
    padding = 0 if size == 2 else 2 * PACK_BYTES

    def fits() -> bool:
        fetched = (rows + columns) * depth * size
        return 2 * (fetched + depth * padding) <= SHARED_BYTES and fetched <= _MAX_FETCHED_BYTES * threads

    while depth * size > 32 and not fits():
        depth //= 2
    while not fits():
        threads *= 2
    # Each thread fetches at least a word of each operand.
    return Shape(rows, columns, depth, min(threads, min(rows, columns) * depth * size // 4))


@dataclass(frozen=True)
class Counts:
    """A call's sizes, as a matrix product's."""

    extents: Mapping[Var, Expr]
    padded: Mapping[Var, Expr]  # as lines are numbered: a pack never spans the end of an axis
    batch: Expr
    rows: Expr
    columns: Expr
    depth: Expr
    taps: Expr

    @staticmethod
    def define(job: Job, contraction: Contraction) -> "Counts":
        host, lanes = job.host, PACK_BYTES // contraction.element.size
        extents = job.extents([*job.equation.axes, *contraction.reduction.axes])
        padded = dict(extents)
        packed: list[Operand] = [contraction.right] + [contraction.left] * (not contraction.left.packs_along_depth)
        for operand in packed:
            if len(operand.lines) > 1:
                last = operand.lines[-1].var
                padded[last] = host.let(f"{last.name}_padded", build.mul(build.ceil_div(extents[last], lanes), lanes))

        def count(name: str, axes: Sequence[Axis]) -> Expr:
            return host.let(name, build.product(padded[axis.var] for axis in axes))

        return Counts(
            extents,
            padded,
            count("batch", contraction.batch),
            count("rows", contraction.left.lines),
            count("columns", contraction.right.lines),
            count("depth", contraction.depth),
            count("taps", contraction.taps),
        )

    def tiles(self, shape: Shape) -> Expr:
        down, across = build.ceil_div(self.rows, shape.rows), build.ceil_div(self.columns, shape.columns)
        return build.product([self.batch, down, across])

    def steps(self, shape: Shape) -> Expr:
        return build.mul(build.ceil_div(self.depth, shape.depth), self.taps)
