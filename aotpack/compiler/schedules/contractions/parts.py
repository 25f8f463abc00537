"""Which tile covers which part of the output."""

from dataclasses import dataclass, replace

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Expr
from aotpack.compiler.ir.loops import COMPUTE_UNITS
from aotpack.compiler.lowering.block import Block
from aotpack.compiler.schedules.contractions.shapes import Counts, Shape

_ZERO = build.const(0)
# What a point of a tile costs. A larger tile is taken to be half as fast again.
_LARGER, _SMALLER = 2, 3


@dataclass(frozen=True)
class Part:
    """A rectangle of the output, in every batch."""

    counts: Counts
    first_row: Expr = _ZERO
    first_column: Expr = _ZERO


def is_better(counts: Counts, shape: Shape, smaller: Shape) -> Expr:
    """A larger tile may spend its speed on padding, or on idle units."""
    work = _work(counts, shape, _LARGER, in_rounds=not shape.may_split)
    return build.at_most(work, _work(counts, smaller, _SMALLER, in_rounds=False))


def divide_output(host: Block, counts: Counts, large: Shape, smaller: Shape, wanted: Expr) -> tuple[Part, Part]:
    """The large tile's part and the smaller one's, which is everything unless the large one is `wanted`.

    A last, thin line of large tiles can cost the whole device another round. Then the smaller tile takes that fringe.
    """
    undivided = host.let("undivided_work", _work(counts, large, _LARGER, in_rounds=True))

    def costs_less(main: Counts, fringe: Counts) -> Expr:
        work = build.add(_work(main, large, _LARGER, in_rounds=True), _work(fringe, smaller, _SMALLER, in_rounds=True))
        return build.all_of(wanted, build.less(work, undivided))

    spare_rows = host.let("spare_rows", build.remainder(counts.rows, large.rows))
    spare_columns = host.let("spare_columns", build.remainder(counts.columns, large.columns))
    whole_rows = host.let("whole_rows", build.sub(counts.rows, spare_rows))
    whole_columns = host.let("whole_columns", build.sub(counts.columns, spare_columns))
    beside = costs_less(replace(counts, columns=whole_columns), replace(counts, columns=spare_columns))
    below = costs_less(replace(counts, rows=whole_rows), replace(counts, rows=spare_rows))
    beside = host.let("fringe_beside", beside)
    below = host.let("fringe_below", build.all_of(build.negate(beside), below))

    rows = host.let("main_rows", build.select(below, whole_rows, counts.rows))
    columns = host.let("main_columns", build.select(beside, whole_columns, counts.columns))
    first_row = host.let("fringe_row", build.select(build.all_of(wanted, build.negate(beside)), rows, _ZERO))
    first_column = host.let("fringe_column", build.select(beside, columns, _ZERO))
    rest = replace(counts, rows=build.sub(counts.rows, first_row), columns=build.sub(counts.columns, first_column))
    return Part(replace(counts, rows=rows, columns=columns)), Part(rest, first_row, first_column)


def _work(counts: Counts, shape: Shape, cost: int, *, in_rounds: bool) -> Expr:
    """In rounds, the units that the last one leaves idle count too."""
    tiles = counts.tiles(shape)
    if in_rounds:
        tiles = build.mul(build.ceil_div(tiles, COMPUTE_UNITS), COMPUTE_UNITS)
    return build.mul(tiles, shape.rows * shape.columns * cost)
