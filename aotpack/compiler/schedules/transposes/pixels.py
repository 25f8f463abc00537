"""Between interleaved and planar pixels. A thread takes whole packs of a few pixels, and sorts them in registers."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Aligned, Axis, Buffer, Expr, Load, Read, Var, always_evaluated, variables
from aotpack.compiler.ir.facts import is_geometric
from aotpack.compiler.ir.loops import Allocate, Assign, Let, LoadPack, StorePack
from aotpack.compiler.ir.streams import direct_variables, streams
from aotpack.compiler.lowering import access
from aotpack.compiler.lowering.block import Block
from aotpack.compiler.lowering.grid import BLOCK_NUMBER, THREAD_IN_BLOCK, Job, divide, locate, store
from aotpack.compiler.lowering.totals import power_of_two_within
from aotpack.compiler.schedules.transposes.pattern import Transpose, Variant

_USUAL_CHANNELS = (2, 3, 4)
_MAX_CHANNELS = 8


@dataclass(frozen=True)
class Pixels:
    pixel: Axis
    channel: Axis
    others: Sequence[Axis]
    channels: int
    lanes: int
    planar: Sequence[Read]
    # For each interleaved access: the elements in a pixel, and which of them it takes.
    interleaved: Mapping[Read, tuple[int, Expr]]


def variants(job: Job, transpose: Transpose, extents: access.Extents) -> Iterator[Variant]:
    if transpose.channel:
        return
    for pixel, channel in ((transpose.stored, transpose.loaded), (transpose.loaded, transpose.stored)):
        counts = _channel_counts(job, channel)
        for channels in counts:
            if found := _match(job, transpose, pixel, channel, channels):
                yield Variant(_suits(job, found, extents), functools.partial(_launch, found, extents))
        # Tiles spend as much on a byte as on a float, which is too much.
        if counts and min(part.dtype.size for part in (*transpose.parts, job.equation.target)) < 4:
            few = build.at_most(extents[channel.var], max(counts))
            suits = build.all_of(few, build.at_most(job.threads, extents[pixel.var]))
            yield Variant(suits, functools.partial(_launch_unaligned, pixel, channel, transpose.others, extents))


def _channel_counts(job: Job, channel: Axis) -> Sequence[int]:
    fixed = build.integer(channel.stop)
    if fixed is not None:
        return [fixed] if 0 < fixed <= _MAX_CHANNELS else []
    # An axis that the spec says is long isn't worth the code.
    is_long = variables(channel.stop) <= job.program.typical_sizes.keys() and job.program.points((channel,)) > 16
    return [] if is_long else _USUAL_CHANNELS


def _match(job: Job, transpose: Transpose, pixel: Axis, channel: Axis, channels: int) -> Pixels | None:
    equation = job.equation
    target = Read(equation.target, equation.indices)
    certain = {*always_evaluated(equation.value), target}
    planar, interleaved = [], {}
    for read in (*streams(equation.value), target):
        if pixel.var not in direct_variables(*read.indices):
            continue
        if read not in certain:
            return None
        if read.indices[-1] is pixel.var and pixel.var not in variables(*read.indices[:-1]):
            planar.append(read)
            continue
        if read.indices[-2:-1] != (pixel.var,) or {pixel.var, channel.var} & variables(*read.indices[:-2]):
            return None
        fixed: dict[Expr, Expr] = {channel.stop: build.const(channels)}
        pitch, index = (
            build.integer(build.substitute(read.tensor.shape[-1], fixed)),
            build.substitute(read.indices[-1], fixed),
        )
        if pitch is None or pitch > _MAX_CHANNELS or not is_geometric(index) or variables(index) - {channel.var}:
            return None
        interleaved[read] = pitch, index
    # A wave's interleaved stores are a pixel's packs apart, and memory merges them well only if that isn't far.
    pack_bytes = job.choose("pixel_pack_bytes", 8 if target in interleaved else 16, (4, 8, 16))
    lanes = access.pack_lanes([*planar, *interleaved], pack_bytes)
    return Pixels(pixel, channel, transpose.others, channels, lanes, planar, interleaved)


def _suits(job: Job, pixels: Pixels, extents: access.Extents) -> Expr:
    conditions = [build.equal(extents[pixels.channel.var], pixels.channels)]
    conditions.append(build.at_most(pixels.lanes, extents[pixels.pixel.var]))
    conditions.append(access.is_aligned(job.host, pixels.planar, pixels.lanes, extents))
    for read, (pitch, _) in pixels.interleaved.items():
        layout = job.host.memory.layout(read.tensor)
        conditions += [build.equal(layout.strides[-2], pitch), Aligned(layout.buffer, pixels.lanes)]
        for index, stride in zip(read.indices[:-2], layout.strides, strict=False):
            one_row = build.equal(extents[index], 1) if isinstance(index, Var) and index in extents else build.FALSE
            conditions.append(build.any_of(one_row, build.equal(build.remainder(stride, pixels.lanes), 0)))
    return build.all_of(*conditions)


def _launch(pixels: Pixels, extents: access.Extents, job: Job) -> None:
    width, lanes = extents[pixels.pixel.var], pixels.lanes
    packs = job.host.let("packs", build.ceil_div(width, lanes))
    items = job.host.let("items", build.product([*(extents[axis.var] for axis in pixels.others), packs]))

    kernel = job.new_kernel()
    pack = job.own_item(kernel, items)
    if pixels.others:
        pack, row = divide(pack, packs)
        locate(kernel, kernel.let("row", row), pixels.others, extents)
    first = kernel.let("first", build.mul(pack, lanes))
    whole, tail = kernel.nested(), kernel.nested()
    _convert_pack(whole, job, pixels, first)
    with tail.loop(pixels.pixel.var, first, width) as each, each.lanes(pixels.channels, "channel") as (one, channel):
        one.emit(Let(pixels.channel.var, channel))
        store(one, job.equation)
    kernel.branch(build.at_most(build.add(first, lanes), width), whole, tail)
    job.launch(kernel, job.blocks_for(items), "pixels", f"{lanes} pixels of {pixels.channels} channels per thread.")


def _launch_unaligned(pixel: Axis, channel: Axis, others: Sequence[Axis], extents: access.Extents, job: Job) -> None:
    equation, width, threads = job.equation, extents[pixel.var], job.threads
    slots = job.choose("pixels_per_thread", 8, (2, 4))
    runs = job.host.let("runs", build.ceil_div(width, slots * threads))

    kernel = job.new_kernel()
    run = kernel.let("block", BLOCK_NUMBER)
    if others:
        run, row = divide(run, runs)
        locate(kernel, kernel.let("row", row), others, extents)
    first = kernel.let("first", build.add(build.mul(run, slots * threads), THREAD_IN_BLOCK))
    whole, tail = kernel.nested(), kernel.nested()
    with whole.loop(channel.var, build.const(0), extents[channel.var]) as plane:
        values = Buffer("values", equation.target.dtype)
        plane.emit(Allocate(values, slots))
        for storing in (False, True):
            with plane.lanes(slots, "slot") as (each, slot):
                each.emit(Let(pixel.var, build.add(first, build.mul(slot, threads))))
                place, held = each.memory.element(equation.target, equation.indices), Load(values, slot)
                each.emit(Assign(place, held) if storing else Assign(held, each.evaluate(equation.value)))
    with (
        tail.loop(pixel.var, first, width, threads) as each,
        each.loop(channel.var, build.const(0), extents[channel.var]) as one,
    ):
        store(one, equation)
    kernel.branch(build.less(build.add(first, (slots - 1) * threads), width), whole, tail)
    blocks = build.product([*(extents[axis.var] for axis in others), runs])
    job.launch(kernel, blocks, "unaligned_pixels", f"{slots} pixels per thread, an element at a time.")


def _convert_pack(block: Block, job: Job, pixels: Pixels, first: Expr) -> None:
    equation, lanes = job.equation, pixels.lanes
    target = Read(equation.target, equation.indices)
    arrays = {read: Buffer(f"{read.tensor.name}_pixels", read.dtype) for read in pixels.interleaved}
    for read, (pitch, _) in pixels.interleaved.items():
        block.emit(Allocate(arrays[read], power_of_two_within(2 * pitch - 1) * lanes))
        if read is not target:
            _move_interleaved(block, read, arrays[read], pitch, first, lanes, storing=False)

    with block.lanes(pixels.channels, "channel") as (plane, channel):
        plane.emit(Let(pixels.channel.var, channel))
        loaded = access.load_packs(plane, [read for read in pixels.planar if read is not target], first, lanes)
        result = Buffer(f"{equation.target.name}_pack", equation.target.dtype)
        plane.emit(Allocate(result, lanes))
        with plane.lanes(lanes) as (each, lane):
            each.emit(Let(pixels.pixel.var, build.add(first, lane)))
            places = {
                read: Load(arrays[read], build.add(build.mul(lane, pitch), index))
                for read, (pitch, index) in pixels.interleaved.items()
            }
            given = access.lane_of(loaded, lane) | dict(places.items())
            each.emit(Assign(places.get(target, Load(result, lane)), each.evaluate(equation.value, given)))
        if target in pixels.planar:
            plane.emit(StorePack(block.memory.element(equation.target, [*equation.indices[:-1], first]), result))
    if target in pixels.interleaved:
        _move_interleaved(block, target, arrays[target], pixels.channels, first, lanes, storing=True)


def _move_interleaved(
    block: Block, read: Read, array: Buffer, pitch: int, first: Expr, lanes: int, *, storing: bool
) -> None:
    """`lanes` pixels are `pitch` packs."""
    row = [*map(block.evaluate, read.indices[:-2]), build.const(0)]
    pack = Buffer(f"{read.tensor.name}_pack", read.dtype)
    with block.lanes(pitch, "part") as (each_pack, part):
        start = build.mul(part, lanes)
        place = block.memory.element(read.tensor, [*row, build.add(build.mul(first, pitch), start)])
        each_pack.emit(Allocate(pack, lanes) if storing else LoadPack(pack, lanes, place))
        with each_pack.lanes(lanes) as (each, lane):
            packed, held = Load(pack, lane), Load(array, build.add(start, lane))
            each.emit(Assign(packed, held) if storing else Assign(held, packed))
        if storing:
            each_pack.emit(StorePack(place, pack))
