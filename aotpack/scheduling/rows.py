"""Reductions along memory: a team of threads for each output, from one thread to many blocks.

The plan picks the team's size for each call. A team of several blocks leaves a partial result from each, and a second
kernel joins those.
"""

from dataclasses import dataclass, replace

from aotpack.ir import build
from aotpack.ir.expr import Axis, Expr, Read, Reduce, Tensor, Var
from aotpack.ir.loops import COMPUTE_UNITS, Assign, Let
from aotpack.scheduling import access
from aotpack.scheduling.block import Block
from aotpack.scheduling.grid import Job, locate, store
from aotpack.scheduling.totals import Totals, floor_log2, low_bits, power_of_two

_CACHE_LINE = 128


@dataclass(frozen=True)
class Partials:
    """One result per output and block, for the calls in which blocks share an output."""

    job: Job
    reduction: Reduce
    tensor: Tensor
    splits: Expr

    @staticmethod
    def allocate(job: Job, reduction: Reduce, splits: Expr) -> "Partials":
        tensor = Tensor("partials", reduction.dtype, (*(axis.stop for axis in job.stage.axes), splits))
        job.host.emit(*job.host.memory.allocate(tensor, needed=build.less(1, splits)))
        return Partials(job, reduction, tensor, splits)

    def write(self, kernel: Block, total: Expr, split: Expr) -> None:
        """Writes the stage's element if `total` is complete, else this block's part of it."""
        complete, partial = kernel.nested(), kernel.nested()
        store(complete, self.job.stage, {self.reduction: total})
        partial.emit(Assign(kernel.memory.element(self.tensor, [*self.job.stage.indices, split]), total))
        kernel.branch(build.equal(self.splits, 1), complete, partial)

    def finish(self) -> None:
        stage, split = self.job.stage, Axis(Var("split"), build.const(0), self.splits)
        joined = Reduce(self.reduction.fold, (split,), Read(self.tensor, (*stage.indices, split.var)))
        stage = replace(stage, value=build.substitute(stage.value, {self.reduction: joined}))
        with self.job.host.when(build.less(1, self.splits)) as host:
            _launch(replace(self.job, stage=stage, host=host), joined, split, finishing=True)


def schedule(job: Job, reduction: Reduce, along: Axis) -> None:
    _launch(job, reduction, along, finishing=False)


def _launch(job: Job, reduction: Reduce, along: Axis, *, finishing: bool) -> None:
    host, stage, threads = job.host, job.stage, job.threads
    outer = [axis for axis in reduction.axes if axis is not along]
    sources = access.packable_reads(reduction.term, along.var, job.facts.within(reduction.axes)) or []
    lanes = access.pack_lanes(sources, job.pack_bytes)
    extents = job.extents([*stage.axes, *reduction.axes])
    extents = access.merge_axes(host, [*outer, along], extents, reduction.term)

    outputs = host.let("outputs", build.product(extents[axis.var] for axis in stage.axes))
    rows = host.let("rows", build.product(extents[axis.var] for axis in outer))
    width = extents[along.var]
    packs = host.let("packs", build.ceil_div(width, lanes))
    team_bits = host.let("team_bits", _team_bits(job, outputs, build.mul(rows, packs), lanes, finishing))
    across_bits = host.let("across_bits", build.minimum(team_bits, floor_log2(packs))) if outer else team_bits
    splits = build.const(1) if finishing else build.ceil_div(power_of_two(team_bits), threads)
    partials = Partials.allocate(job, reduction, host.let("splits", splits))
    packed_stop = access.packed_stop(host, sources, lanes, extents, width)

    kernel = job.new_kernel(reduction.axes)
    thread = kernel.let("thread", job.thread_number())
    output = kernel.let("output", build.op("shr", thread, team_bits))
    member = kernel.let("member", low_bits(thread, team_bits))
    locate(kernel, output, stage.axes, extents)
    totals = Totals.start(kernel, reduction)

    def reduce_row(block: Block) -> None:
        """Aligned or not, a thread takes the same elements in the same order."""
        first = block.variable("first", build.mul(low_bits(member, across_bits) if outer else member, lanes))
        step = block.let("step", build.op("shl", lanes, across_bits))
        if lanes > 1:
            with block.loop(first, None, packed_stop, step) as whole:
                loaded = access.load_packs(whole, sources, first, lanes)
                with whole.lanes(lanes) as (each, lane):
                    each.emit(Let(along.var, build.add(first, lane)))
                    each.accumulate(reduction.fold, totals.at(), reduction.term, access.lane_of(loaded, lane))
        with block.loop(first, None, width, step) as rest, rest.lanes(lanes) as (each, lane):
            each.emit(Let(along.var, build.add(first, lane)))
            with each.when(build.less(along.var, width) if lanes > 1 else build.TRUE) as inside:
                inside.accumulate(reduction.fold, totals.at(), reduction.term)

    wanted = kernel.let("wanted", build.less(output, outputs))
    with kernel.when(wanted) as active:
        if outer:
            row, down = Var("row"), power_of_two(build.sub(team_bits, across_bits))
            with active.loop(row, build.op("shr", member, across_bits), rows, down) as each_row:
                locate(each_row, row, outer, extents)
                reduce_row(each_row)
        else:
            reduce_row(active)

    span = kernel.let("span", build.minimum(power_of_two(team_bits), threads))
    leads = totals.combine(kernel, build.const(1), span, threads)
    with kernel.when(build.all_of(leads, wanted)) as leader:
        partials.write(leader, totals.at(), build.quotient(member, threads))

    blocks = job.blocks_for(build.op("shl", outputs, team_bits))
    if finishing:
        job.launch(kernel, blocks, "finish", "Joins the blocks' partial results.")
    else:
        job.launch(kernel, blocks, "rows", f"A team of threads per output, along {along.var.name}, {lanes} at a time.")
        partials.finish()


def _team_bits(job: Job, outputs: Expr, packs: Expr, lanes: int, one_block: bool) -> Expr:
    """As many threads as have enough to do, and as fill a cache line; more than a block only to fill the device."""
    line = _CACHE_LINE // (job.pack_bytes if lanes > 1 else 4)
    busy = build.maximum(build.quotient(packs, accesses_per_thread(job)), build.minimum(packs, line))
    room = build.const(job.threads) if one_block else build.maximum(fill(job, outputs), job.threads)
    return floor_log2(build.minimum(busy, room))


def accesses_per_thread(job: Job) -> int:
    """Fewer than this aren't worth another thread."""
    return job.choose("accesses_per_thread", 4, (1, 2, 8, 16, 64))


def fill(job: Job, teams: Expr) -> Expr:
    """The size at which this many teams fill the device."""
    return build.quotient(
        build.mul(COMPUTE_UNITS, job.choose("threads_per_unit", 4096, (1024, 2048, 16384))), build.maximum(teams, 1)
    )
