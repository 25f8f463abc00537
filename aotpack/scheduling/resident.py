"""A chain of row reductions and their consumers as one kernel, with each row in the registers of a team of threads.

A few capacities are compiled, and the plan takes the first that holds a row. The largest holds the start of any row,
and reads the rest again in each pass. The choice follows from the sizes alone, so strides never change the bits.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from aotpack.dtypes import DType
from aotpack.ir import build
from aotpack.ir.expr import (
    Buffer,
    Expr,
    Load,
    Named,
    Read,
    Var,
    children,
    eager_children,
    variables,
    walk,
)
from aotpack.ir.facts import is_geometric
from aotpack.ir.loops import THREAD_ID, Allocate, Assign, Let, StorePack
from aotpack.scheduling import access
from aotpack.scheduling.block import Block
from aotpack.scheduling.chains import Chain, Pass, element_of
from aotpack.scheduling.fusion import cost_of
from aotpack.scheduling.grid import BLOCK_NUMBER, Job, divide, locate
from aotpack.scheduling.sweep import packable
from aotpack.scheduling.totals import Totals, ceil_log2, floor_log2, low_bits, power_of_two, power_of_two_within

_WORTH_KEEPING = 12  # simple instructions
_MAX_SLOTS = 16  # longer loops aren't unrolled, and then an array isn't registers
_SHORT_PACK = 4
_LARGEST_POSITION = 1 << 30

Arrays = dict[Expr, Buffer]


@dataclass(frozen=True)
class Capacity:
    """Each thread holds `slots` packs of `lanes` elements."""

    lanes: int
    slots: int
    threads: int
    longest: int | None  # the row that it's used up to; None for any

    @property
    def name(self) -> str:
        return f"chain_{self.slots}x{self.lanes}" + "_long" * (self.longest is None)


@dataclass(frozen=True)
class Step:
    """A pass, with what it brings into registers."""

    work: Pass
    fetched: Sequence[Read]  # loaded before it, all at once
    kept: Sequence[Expr]  # computed in it for later passes


def schedule(job: Job, chain: Chain) -> None:
    host, passes = job.host, chain.passes
    roots = [root for each in passes for root in each.roots]
    sources = packable(roots, chain.along.var, job.facts.within(chain.inner))
    targets = [element_of(stage) for each in passes for stage in each.elements]
    lanes = access.pack_lanes([*sources, *targets], job.pack_bytes) if sources else 1
    steps, registers = _plan_registers(job, chain, sources)

    extents = job.extents([*chain.outer, *chain.inner])
    width = extents[chain.along.var]
    length = host.let("length", build.product(extents[axis.var] for axis in chain.inner))
    extents = access.merge_axes(host, chain.in_memory_order, extents, *roots, *targets)

    def dispatch(block: Block, capacities: Sequence[Capacity]) -> None:
        capacity, *others = capacities
        suits = build.TRUE if capacity.longest is None else build.at_most(length, capacity.longest)
        if capacity.lanes > 1:
            suits = build.all_of(suits, build.equal(build.remainder(width, capacity.lanes), 0))
        taken, otherwise = block.nested(), block.nested()
        if suits is not build.FALSE:
            aligned = access.is_aligned(host, [*sources, *targets], capacity.lanes, extents)
            aligned = taken.let("aligned", aligned) if capacity.lanes > 1 else build.FALSE
            _Writer(job.on(taken), chain, sources, capacity, extents, aligned).launch(steps)
        if suits is not build.TRUE:
            dispatch(otherwise, others)
        block.branch(suits, taken, otherwise)

    dispatch(host, _capacities(job, lanes, registers, build.integer(length)))


def _capacities(job: Job, lanes: int, registers: int, fixed_length: int | None) -> list[Capacity]:
    """In the order that the plan tries them. Each element that is held takes `registers`."""
    threads = job.choose("team_threads", 256, (64, 128, 512))
    most = job.choose("long_team_threads", 1024, (256, 512))
    usual, largest = job.choose("row_registers", 16, (8, 32)), job.choose("long_row_registers", 32, (8, 16))

    def sizes(lanes: int) -> Iterator[Capacity]:
        few, many = (min(power_of_two_within(each // (registers * lanes)), _MAX_SLOTS) for each in (usual, largest))
        if fixed_length is not None:
            few = min(few, power_of_two_within(2 * fixed_length // lanes - 1))
        yield Capacity(lanes, few, threads, lanes * few * threads)
        yield Capacity(lanes, many, most, None)

    found = [*sizes(lanes), *sizes(1)] if lanes > 1 else [*sizes(1)]
    if fixed_length is None:
        # Empty slots aren't free, so short rows have a kernel with few. Its packs are short too, to fit more widths.
        short_lanes, slots = min(lanes, _SHORT_PACK), job.choose("short_slots", 2, (1, 4))
        longest = min(job.choose("short_row", 128, (0, 32, 512)), short_lanes * slots * threads)
        found.insert(0, Capacity(short_lanes, slots, threads, longest))
    return found


def _plan_registers(job: Job, chain: Chain, sources: Sequence[Read]) -> tuple[list[Step], int]:
    """Also returns the most registers that one element needs at a time."""
    inner, outer = {axis.var for axis in chain.inner}, {axis.var for axis in chain.outer}
    passes = chain.passes
    steps: list[Step] = []
    held: set[Expr] = set()
    registers = 1
    for number, work in enumerate(passes):
        needed = _reached(work.roots, held)
        # What is the same for every row stays in cache.
        fetched = [read for read in sources if read in needed - held and (variables(read) & outer or not outer)]
        held.update(fetched)
        later = [root for each in passes[number + 1 :] for root in each.roots]
        live = held & _reached([*work.roots, *later], held)
        registers = max(registers, sum(max(node.dtype.size // 4, 1) for node in live))

        costly = [
            node
            for node in walk(*work.roots, enter=lambda node: () if node in held else eager_children(node))
            if isinstance(node, Named) and node not in held and variables(node) & inner
            if cost_of(node, job.program) >= _WORTH_KEEPING
        ]
        wanted = _reached(later, {*held, *costly})
        steps.append(Step(work, fetched, [node for node in reversed(costly) if node in wanted]))
        held.update(steps[-1].kept)
    return steps, registers


def _reached(roots: Sequence[Expr], held: set[Expr]) -> set[Expr]:
    return set(walk(*roots, enter=lambda node: () if node in held else children(node)))


@dataclass(frozen=True)
class _Writer:
    """Writes and launches the kernel of one capacity. A position counts packs from the start of a row."""

    job: Job
    chain: Chain
    sources: Sequence[Read]
    capacity: Capacity
    extents: access.Extents
    aligned: Expr
    known: dict[Expr, Expr] = field(default_factory=dict)  # what the whole row shares
    line: Var = field(default_factory=lambda: Var("line"))  # packs along memory
    packs: Var = field(default_factory=lambda: Var("packs"))  # and in all

    def launch(self, steps: Sequence[Step]) -> None:
        job, chain, host = self.job, self.chain, self.job.host
        lanes, slots, threads = self.capacity.lanes, self.capacity.slots, self.capacity.threads
        host.emit(Let(self.line, build.quotient(self.extents[chain.along.var], lanes)))
        across = (self.extents[axis.var] for axis in chain.in_memory_order[:-1])
        host.emit(Let(self.packs, build.product([*across, self.line])))
        rows = host.let("rows", build.product(self.extents[axis.var] for axis in chain.outer))
        # A team is wide enough for its accesses to fill sectors of memory.
        narrowest = build.minimum(self.packs, job.choose("narrowest_team", 4, (1, 2, 8)) * (2 if lanes == 1 else 1))
        team_bits = build.maximum(ceil_log2(build.ceil_div(self.packs, slots)), floor_log2(narrowest))
        team_bits = host.let("team_bits", _int32(build.minimum(team_bits, threads.bit_length() - 1)))
        team = host.let("team", power_of_two(team_bits))
        held_packs = host.let("held_packs", _int32(build.minimum(self.packs, slots * threads)))
        per_block = host.let("rows_per_block", build.convert(build.quotient(threads, team), DType.INT64))

        kernel = job.new_kernel(chain.inner)
        within = build.convert(build.op("shr", THREAD_ID, team_bits), DType.INT64)
        row = kernel.let("row", build.add(build.mul(BLOCK_NUMBER, per_block), within))
        member = kernel.let("member", low_bits(THREAD_ID, team_bits))
        # Spare teams repeat the last row and spare slots its last pack, so that no load waits behind a branch.
        locate(kernel, kernel.let("own_row", build.minimum(row, build.sub(rows, 1))), chain.outer, self.extents)
        wanted = kernel.let("wanted", build.less(row, rows))
        stop = kernel.let("stop", build.select(wanted, held_packs, build.const(0, DType.INT32)))

        def position(slot: Expr) -> Expr:
            return build.add(build.mul(_int32(slot), team), member)

        def position_in_row(slot: Expr) -> Expr:
            return build.minimum(position(slot), build.sub(held_packs, 1))

        arrays: Arrays = {}
        for number, step in enumerate(steps):
            arrays |= self._fetch(kernel, step.fetched, slots, position_in_row)
            self._hoist(kernel, step.work)
            totals = Totals.start(kernel, step.work.reductions)
            kept = {node: self._array(kernel, node, slots) for node in step.kept}
            with kernel.lanes(slots, "slot") as (each, slot):
                at = each.let("position", position(slot))
                with each.when(build.less(at, stop)) as inside:
                    self._visit(inside, step.work, totals, at, slot, arrays, kept)
            arrays |= kept
            if self.capacity.longest is None:
                with kernel.when(wanted) as active:
                    self._reread(active, step.work, totals, backwards=number % 2 == 1)
            if step.work.reductions:
                totals.share(kernel, team, threads)
            self.known.update(totals.at().items())
            chain.compute_values(kernel, step.work.values, self.known)
        with kernel.when(build.all_of(wanted, build.equal(member, 0))) as leader:
            chain.store_values(leader, self.known)

        summary = f"A team of threads per row, each holding up to {slots * lanes} elements, {lanes} at a time."
        if self.capacity.longest is None:
            summary += " The rest is read again."
        job.launch(kernel, build.ceil_div(rows, per_block), self.capacity.name, summary, threads)

    def _reread(self, block: Block, work: Pass, totals: Totals, *, backwards: bool) -> None:
        """The packs that aren't held. Passes go to and fro, so that each starts with what is still in cache."""
        threads, held = self.capacity.threads, self.capacity.slots * self.capacity.threads
        streamed = [read for read in self.sources if read in _reached(work.roots, set())]
        registers = self.capacity.lanes * max(len(streamed), 1)
        batch = power_of_two_within(self.job.choose("reread_registers", 8, (4, 16)) // registers)
        cursor = block.variable("cursor", build.convert(build.add(THREAD_ID, held), DType.INT64))

        def position(slot: Expr) -> Expr:
            forwards = build.add(cursor, build.mul(slot, threads))
            return build.sub(build.add(self.packs, held - 1), forwards) if backwards else forwards

        for count in dict.fromkeys((batch, 1)):
            with block.loop(cursor, None, build.sub(self.packs, (count - 1) * threads), count * threads) as turn:
                arrays = self._fetch(turn, streamed, count, position)
                with turn.lanes(count, "slot") as (each, slot):
                    self._visit(each, work, totals, each.let("position", position(slot)), slot, arrays, {})

    def _hoist(self, kernel: Block, work: Pass) -> None:
        """Computes once what the pass's elements have in common."""
        inner = {axis.var for axis in self.chain.inner}

        def varies(node: Expr) -> bool:
            return not inner.isdisjoint(variables(node))

        for node in walk(*work.roots, enter=lambda node: eager_children(node) if varies(node) else ()):
            if not varies(node) and children(node) and not is_geometric(node) and node not in self.known:
                self.known[node] = kernel.let("common", kernel.evaluate(node, self.known))

    def _fetch(self, block: Block, sources: Sequence[Read], slots: int, position: Callable[[Expr], Expr]) -> Arrays:
        arrays: Arrays = {read: self._array(block, read, slots) for read in sources}
        packed, single = block.nested(), block.nested()
        for side in (packed, single) if sources else ():
            with side.lanes(slots, "slot") as (each_slot, slot):
                first = self._locate(each_slot, each_slot.let("position", position(slot)))
                loaded = access.load_packs(each_slot, sources if side is packed else (), first, self.capacity.lanes)
                with each_slot.lanes(self.capacity.lanes) as (each, lane):
                    each.emit(Let(self.chain.along.var, build.add(first, lane)))
                    for read in sources:
                        value = each.evaluate(read, access.lane_of(loaded, lane))
                        each.emit(Assign(self._place(arrays[read], slot, lane), value))
        block.branch(self.aligned if sources else build.FALSE, packed, single)
        return arrays

    def _visit(
        self, block: Block, work: Pass, totals: Totals, position: Expr, slot: Expr, held: Arrays, kept: Arrays
    ) -> None:
        """Does a pass's work on one pack."""
        lanes, first = self.capacity.lanes, self._locate(block, position)
        needed = _reached(work.roots, set(held))
        missing = [read for read in self.sources if read in needed and read not in held and lanes > 1]
        loaded = self._fetch(block, missing, 1, lambda _: position)
        results = {stage: Buffer(f"{stage.target.name}_pack", stage.target.dtype) for stage in work.elements}
        block.emit(*(Allocate(result, lanes) for result in results.values()))
        with block.lanes(lanes) as (each, lane):
            each.emit(Let(self.chain.along.var, build.add(first, lane)))
            given = self.known | {node: Load(array, lane) for node, array in loaded.items()}
            given |= {node: self._place(array, slot, lane) for node, array in held.items()}
            for node, array in kept.items():
                given[node] = each.evaluate(node, given)
                each.emit(Assign(self._place(array, slot, lane), given[node]))
            totals.add_terms(each, given)
            for stage, result in results.items():
                each.emit(Assign(Load(result, lane), each.evaluate(stage.value, given)))
        for stage, result in results.items():
            packed, single = block.nested(), block.nested()
            packed.emit(StorePack(block.memory.element(stage.target, [*stage.indices[:-1], first]), result))
            with single.lanes(lanes) as (each, lane):
                place = block.memory.element(stage.target, [*stage.indices[:-1], build.add(first, lane)])
                each.emit(Assign(place, Load(result, lane)))
            block.branch(self.aligned, packed, single)

    def _locate(self, block: Block, position: Expr) -> Expr:
        """Defines the other inner axes at a position, and returns the pack's first index along memory."""
        if across := self.chain.in_memory_order[:-1]:
            line: Expr = self.line
            if position.dtype is DType.INT32:
                line = _int32(build.minimum(line, _LARGEST_POSITION))
            # Where the axes were merged, nothing is divided.
            number = build.select(build.less(position, line), build.const(0, line.dtype), divide(position, line)[1])
            number = block.let("line_number", number)
            locate(block, build.convert(number, DType.INT64), across, self.extents)
            position = build.sub(position, build.mul(number, line))
        return block.let("first", build.convert(build.mul(position, self.capacity.lanes), DType.INT64))

    def _array(self, block: Block, node: Expr, slots: int) -> Buffer:
        assert isinstance(node, Read | Named)
        array = Buffer(f"{node.name if isinstance(node, Named) else node.tensor.name}_held", node.dtype)
        block.emit(Allocate(array, slots * self.capacity.lanes))
        return array

    def _place(self, array: Buffer, slot: Expr, lane: Expr) -> Load:
        return Load(array, build.add(build.mul(_int32(slot), self.capacity.lanes), _int32(lane)))


def _int32(value: Expr) -> Expr:
    return build.convert(value, DType.INT32)
