"""Plans a contraction with its consumers: whether that pays, with which tile, and how rows are cut into stretches."""

import math
from collections.abc import Iterator
from dataclasses import replace

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Expr
from aotpack.compiler.lowering.grid import Job
from aotpack.compiler.lowering.limits import SHARED_BYTES, USUAL_SHARED_BYTES
from aotpack.compiler.schedules.contractions import sweeping
from aotpack.compiler.schedules.contractions.consumers import Sweep
from aotpack.compiler.schedules.contractions.fetching import is_packed
from aotpack.compiler.schedules.contractions.indexing import Sizes, fits
from aotpack.compiler.schedules.contractions.results import Results
from aotpack.compiler.schedules.contractions.shapes import (
    Counts,
    Shape,
    power_above,
    resident_threads,
    shared_bytes,
)
from aotpack.interface.dtypes import DType

_MAX_STAYING_BYTES = 256  # of a row of the left operand, if it is to stay in shared memory
_MAX_SECOND_COLUMNS = 128
# Computing an element again from this many terms costs about as much as storing it and reading it back.
_TERMS_PER_STORE = {True: 512, False: 64}  # by `is_narrow`
_MIN_BLOCKS = 32  # where rows can't be cut
_ROUNDS = 4  # of blocks on the whole device, so that the last one's idle units don't show


def pays(job: Job, sweep: Sweep) -> bool:
    first, points = sweep.contraction, job.program.points
    if (shape := _shape(job, sweep)) is None:
        return False
    across = math.ceil(points(sweep.second.contraction.columns) / _MAX_SECOND_COLUMNS) if sweep.second else 1
    again = (sweep.passes * across - 1) * points(first.depth + first.taps)
    blocks = points(first.batch) * math.ceil(points(first.rows) / shape.rows) * across
    may_cut = sweep.passes == 1 and not sweep.second
    return again <= _TERMS_PER_STORE[first.is_narrow] and (may_cut or blocks >= _MIN_BLOCKS)


class Plan:
    def __init__(self, job: Job, sweep: Sweep) -> None:
        shape = _shape(job, sweep)
        assert shape is not None
        self._sweep, self._shapes = sweep, [shape, *([_second_shape(job, sweep, shape)] if sweep.second else [])]
        self._contractions = [sweep.contraction, *([sweep.second.contraction] if sweep.second else [])]
        self._counts = [Counts.define(job, each) for each in self._contractions]
        self._terms = [sweep.head.value, sweep.contraction.columns[0].stop, *(each.term for each in sweep.all_running)]
        self.suits = build.all_of(
            *(
                build.all_of(
                    *(build.less(0, count) for count in counts.all), fits(job, each, counts, shape, self._terms)
                )
                for each, counts in zip(self._contractions, self._counts, strict=True)
            )
        )

    def launch(self, job: Job) -> None:
        sweep, pairs = self._sweep, list(zip(self._contractions, self._counts, strict=True))
        sizes = [Sizes.define(job, each, counts, self._terms) for each, counts in pairs]
        fetched = [(pairs[0], operand) for operand in sweep.contraction.operands]
        fetched += [(pair, operand) for pair in pairs[1:] for operand in pair[0].rights]
        packed = [is_packed(job.host, each, operand, counts) for (each, counts), operand in fetched]
        required = [condition for condition, (_, operand) in zip(packed, fetched, strict=True) if operand.packable]
        if sweep.second:
            results = Results.allocate(replace(job, equation=sweep.second.equation), *pairs[1], build.const(1))
            for each, shapes in self._variants(job, required):
                sweeping.launch_with_second(each, sweep, results, sizes, packed, shapes)
            return
        length = job.host.let("stretch", self._stretch(job))
        parts = sweeping.Parts(job, sweep, job.host.let("splits", build.ceil_div(self._counts[0].columns, length)))
        for each, shapes in self._variants(job, required):
            parts.launch(each, self._counts[0], sizes[0], packed, shapes[0], length)
        parts.join(job)

    def _variants(self, job: Job, packed: list[Expr]) -> Iterator[tuple[Job, list[Shape]]]:
        """They differ only in how they load, so they give the same bits."""
        if not self._sweep.contraction.is_narrow or not packed:
            yield job, self._shapes
            return
        aligned, unaligned = job.host.nested(), job.host.nested()
        yield job.on(aligned), [replace(shape, packed=True) for shape in self._shapes]
        yield job.on(unaligned), [replace(shape, packed=False, per_unit=1) for shape in self._shapes]
        job.host.branch(build.all_of(*packed), aligned, unaligned)

    def _stretch(self, job: Job) -> Expr:
        """A later pass needs the totals of the whole row."""
        counts, shape = self._counts[0], self._shapes[0]
        if self._sweep.passes > 1:
            return counts.columns
        blocks = build.mul(build.quotient(resident_threads(job), shape.threads), _ROUNDS)
        splits = build.maximum(build.quotient(blocks, replace(counts, columns=build.const(1)).tiles(shape)), 1)
        return build.mul(build.ceil_div(build.ceil_div(counts.columns, shape.columns), splits), shape.columns)


def _shape(job: Job, sweep: Sweep) -> Shape | None:
    """The largest that fits. A wave has 32 rows, or 16 where its totals would be too many."""
    first, points = sweep.contraction, job.program.points
    size, typical_depth = first.element_size, points(first.depth)
    stays = first.is_narrow and not first.taps and typical_depth * size <= _MAX_STAYING_BYTES
    if stays:
        depth = max(power_above(typical_depth), 32 // size)
    else:
        depth = 64 // size if first.is_narrow else job.choose("tile_depth", 8 if size == 8 else 16, (8, 16))
    is_crowded = size == 8 or len(first.totals) > 1
    is_crowded |= bool(sweep.second and points(sweep.second.contraction.columns) > _MAX_SECOND_COLUMNS // 2)
    wave_rows = job.choose("wave_rows", 16 if is_crowded else 32, (16,) if is_crowded else (16, 32))
    most_rows = min(job.choose("tile_rows", 128 if sweep.second else 256, (64, 128, 256)), 8 * wave_rows)
    most_rows = min(most_rows, max(power_above(points(first.rows)), 2 * wave_rows))
    most_columns = job.choose("tile_columns", 64, (32,))
    for rows, columns in ((most_rows >> (n // 2), most_columns >> (n % 2)) for n in range(6)):
        if rows < 2 * wave_rows or columns < 32:
            continue
        threads = rows * 32 // wave_rows
        shape = Shape(rows, columns, depth, threads, may_split=False, copies=1 if stays else 2, whole_rows=True)
        if _has_room(job, sweep, shape) and columns * depth * size >= 4 * threads:
            return replace(shape, per_unit=job.choose("blocks_per_unit", 1, (2, 3)))
    return None


def _second_shape(job: Job, sweep: Sweep, first: Shape) -> Shape:
    assert sweep.second is not None
    contraction = sweep.second.contraction
    columns = min(power_above(job.program.points(contraction.columns)), _MAX_SECOND_COLUMNS)
    return replace(first, columns=max(columns, 64 if contraction.is_narrow else 32), depth=first.columns, copies=1)


def _has_room(job: Job, sweep: Sweep, shape: Shape) -> bool:
    """NVIDIA has the least shared memory, but its float16 weights stay in registers."""
    total = shared_bytes(sweep.contraction, shape)
    if not sweep.second:
        return total <= SHARED_BYTES
    total += shared_bytes(sweep.second.contraction, _second_shape(job, sweep, shape))
    spared = shape.rows * shape.columns * 2 * (sweep.second.weights.term.dtype is DType.FLOAT16)
    return total - spared <= SHARED_BYTES and total <= 2 * USUAL_SHARED_BYTES
