"""A block loads a tile along one axis into shared memory, and stores it along the other.

The tile's area is compiled in and the plan picks its sides, so that skinny tensors fill it too.
"""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from aotpack.dtypes import DType
from aotpack.ir import build
from aotpack.ir.expr import Buffer, Expr, Load, Read, Var
from aotpack.ir.loops import THREAD_ID, Allocate, Assign, Barrier, Let, StorePack
from aotpack.scheduling import access
from aotpack.scheduling.block import Block
from aotpack.scheduling.grid import BLOCK_NUMBER, Job, divide, locate
from aotpack.scheduling.sweep import packable
from aotpack.scheduling.totals import ceil_log2, low_bits, power_of_two, power_of_two_within
from aotpack.scheduling.transposes.pattern import Transpose, Variant

_SHARED_BYTES = 32 * 1024  # before padding
_MAX_SLOTS = 16
_MAX_LANES = 8  # the threads of a wave would be too far apart in shared memory to miss one another's banks
_BANK_BYTES = 4
_BANK_BITS = 5
_MIN_AREA = 256


@dataclass(frozen=True)
class Side:
    """Loading or storing."""

    var: Var
    sources: Sequence[Read]
    lanes: int


def variants(job: Job, transpose: Transpose, extents: access.Extents) -> Iterator[Variant]:
    """With packs and without. Matrices that would leave a tile nearly empty suit neither."""
    stage, loaded, stored = job.stage, transpose.loaded.var, transpose.stored.var
    if sum(part.dtype.size for part in transpose.parts) * _threads(job) > _SHARED_BYTES:
        return
    rest = build.substitute(stage.value, {part: Var("part", part.dtype) for part in transpose.parts})
    target = Read(stage.target, stage.indices)
    before, after = packable(transpose.parts, loaded, job.facts), packable([rest, target], stored, job.facts)
    packed = [
        Side(
            var,
            [read for read in accesses if read is not target],
            min(access.pack_lanes(accesses, job.pack_bytes), _MAX_LANES),
        )
        for var, accesses in ((loaded, before), (stored, after))
    ]
    single = [Side(loaded, (), 1), Side(stored, (), 1)]
    large = job.host.let("fills_tiles", build.at_most(_MIN_AREA, build.mul(extents[loaded], extents[stored])))
    widest = max(side.lanes for side in packed)
    if widest > 1 and widest * _threads(job) <= _area(job, transpose, packed):
        aligned = (
            build.all_of(
                access.is_aligned(job.host, accesses, side.lanes, extents),
                build.equal(build.remainder(extents[side.var], side.lanes), 0),
            )
            for side, accesses in zip(packed, (before, after), strict=True)
            if side.lanes > 1
        )
        yield Variant(build.all_of(large, *aligned), functools.partial(_launch, transpose, extents, packed))
    yield Variant(large, functools.partial(_launch, transpose, extents, single))


def _threads(job: Job) -> int:
    return job.choose("tile_threads", 256, (128, 512))


def _area(job: Job, transpose: Transpose, sides: Sequence[Side]) -> int:
    element = sum(part.dtype.size for part in transpose.parts)
    wanted = job.choose("tile_bytes", 16 * 1024, (4096, 8192, _SHARED_BYTES)) // element
    unrolled = _threads(job) * _MAX_SLOTS * min(side.lanes for side in sides)
    return max(power_of_two_within(min(wanted, unrolled)), _threads(job))


def _launch(transpose: Transpose, extents: access.Extents, sides: Sequence[Side], job: Job) -> None:
    host, stage, threads = job.host, job.stage, _threads(job)
    (loading, storing), area = sides, _area(job, transpose, sides)
    area_bits = area.bit_length() - 1
    # In shared memory a row runs along the loaded axis. It's padded by a bank, and every 32nd by one more.
    padding = max(_BANK_BYTES // min(part.dtype.size for part in transpose.parts), 1)
    shortest = max(loading.lanes, 4 * padding if storing.lanes > 1 else 4)
    padding = min(padding, shortest // 4)

    square = area_bits // 2 + job.choose("tile_stretch", 0, (-1, 1))
    row_bits = build.maximum(build.sub(area_bits, ceil_log2(extents[storing.var])), square)
    row_bits = build.maximum(build.minimum(row_bits, ceil_log2(extents[loading.var])), shortest.bit_length() - 1)
    row_bits = host.let("row_bits", _int32(build.minimum(row_bits, area_bits + 1 - storing.lanes.bit_length())))
    bits = {loading.var: row_bits, storing.var: host.let("column_bits", build.sub(area_bits, row_bits))}
    counts = {
        var: host.let(f"{var.name}_tiles", build.ceil_div(extents[var], _int64(power_of_two(bits[var]))))
        for var in bits
    }

    kernel = job.new_kernel()
    number: Expr = kernel.let("block", BLOCK_NUMBER)
    origins, left = {}, {}
    order = [storing.var, loading.var] if job.choose("tile_order", 0, (1,)) else [loading.var, storing.var]
    for var in order:
        tile = number
        if transpose.others or var is order[0]:
            tile, number = divide(number, counts[var])
            number = kernel.let("rest", number)
        origins[var] = kernel.let(f"{var.name}_origin", build.op("shl", tile, _int64(bits[var])))
        left[var] = kernel.let(f"{var.name}_left", _int32(build.minimum(build.sub(extents[var], origins[var]), area)))
    locate(kernel, number, transpose.others, extents)
    pitch = kernel.let("pitch", build.add(power_of_two(row_bits), padding))
    shared = {part: Buffer("tile", part.dtype) for part in transpose.parts}
    rows = area // shortest
    kernel.emit(
        *(Allocate(tile, area + (rows + (rows >> _BANK_BITS)) * padding, shared=True) for tile in shared.values())
    )

    def offset(row: Expr, column: Expr) -> Expr:
        return build.add(build.add(build.mul(row, pitch), build.mul(build.op("shr", row, _BANK_BITS), padding)), column)

    def position(block: Block, slot: Expr, side: Side) -> tuple[Expr, Expr]:
        """Within the tile: along this side's axis, and across it."""
        at = block.let("at", build.mul(build.add(build.mul(_int32(slot), threads), THREAD_ID), side.lanes))
        return block.let("along", low_bits(at, bits[side.var])), block.let(
            "across", build.op("shr", at, bits[side.var])
        )

    def start_pack(block: Block, side: Side, other: Side, along: Expr, across: Expr) -> tuple[Expr, dict[Read, Buffer]]:
        block.emit(Let(other.var, build.add(origins[other.var], _int64(across))))
        first = block.let("first", build.add(origins[side.var], _int64(along)))
        return first, access.load_packs(block, side.sources, first, side.lanes)

    with kernel.lanes(area // (threads * loading.lanes), "slot") as (block, slot):
        along, across = position(block, slot, loading)
        # Past an edge, threads repeat the last pack, so that no load waits behind a branch.
        inside = build.minimum(along, build.sub(left[loading.var], loading.lanes))
        first, packs = start_pack(
            block, loading, storing, inside, build.minimum(across, build.sub(left[storing.var], 1))
        )
        start = block.let("start", offset(across, along))
        with block.lanes(loading.lanes) as (each, lane):
            each.emit(Let(loading.var, build.add(first, lane)))
            for part, tile_array in shared.items():
                value = each.evaluate(part, access.lane_of(packs, lane))
                each.emit(Assign(Load(tile_array, build.add(start, _int32(lane))), value))
    kernel.emit(Barrier())

    with kernel.lanes(area // (threads * storing.lanes), "slot") as (block, slot):
        along, across = position(block, slot, storing)
        with block.when(
            build.all_of(build.less(along, left[storing.var]), build.less(across, left[loading.var]))
        ) as live:
            first, packs = start_pack(live, storing, loading, along, across)
            start = live.let("start", offset(along, across))
            result = Buffer(f"{stage.target.name}_pack", stage.target.dtype)
            live.emit(Allocate(result, storing.lanes))
            with live.lanes(storing.lanes) as (each, lane):
                each.emit(Let(storing.var, build.add(first, lane)))
                at = build.add(start, build.mul(_int32(lane), pitch))
                given = access.lane_of(packs, lane) | {part: Load(array, at) for part, array in shared.items()}
                each.emit(Assign(Load(result, lane), each.evaluate(stage.value, given)))
            live.emit(StorePack(kernel.memory.element(stage.target, [*stage.indices[:-1], first]), result))

    blocks = build.product([*(extents[axis.var] for axis in transpose.others), *counts.values()])
    summary = (
        f"Tiles of {area} through shared memory: loaded along {loading.var.name}, {loading.lanes} at a time, "
        f"and stored along {storing.var.name}, {storing.lanes} at a time."
    )
    job.launch(kernel, blocks, "transpose", summary, threads)


def _int32(value: Expr) -> Expr:
    return build.convert(value, DType.INT32)


def _int64(value: Expr) -> Expr:
    return build.convert(value, DType.INT64)
