"""Finds runs of stages over the same rows, and rewrites them in one set of axes so that one kernel can do them all.

A row is what a reduction joins into one value, however it lies in memory. Each stage of a chain gives either a value
per row or a value per element, and reads the chain's earlier stages only at its own row and element.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from aotpack.ir import build
from aotpack.ir.expr import Axis, Expr, Named, Read, Reduce, Tensor, Var, always_evaluated, children, reads, walk
from aotpack.ir.loops import Assign
from aotpack.ir.program import Stage, Write, text_of
from aotpack.ir.simplify import extent, simplify
from aotpack.scheduling import access
from aotpack.scheduling.block import Block
from aotpack.scheduling.fusion import long_reduction
from aotpack.scheduling.grid import Job

MAX_TOTAL_BYTES = 32  # per thread, in registers and again in shared memory
# What one block holds in registers. Up to here, a row is not worth the launches that would share it out.
LONGEST_LONE_ROW = 1 << 15
_MIN_FIXED_ROW = 5  # anything shorter is a pixel's channels, which one thread does best
_MAX_STAGES = 16
_MAX_MATCHINGS = 24


@dataclass(frozen=True)
class Pass:
    """One loop over a row's elements, and the row's values that can be computed after it."""

    reductions: tuple[Reduce, ...]
    elements: tuple[Stage, ...]
    values: tuple[Stage, ...]

    @property
    def roots(self) -> list[Expr]:
        return [*(reduction.term for reduction in self.reductions), *(stage.value for stage in self.elements)]


@dataclass(frozen=True)
class Chain:
    outer: tuple[Axis, ...]  # these number the rows
    inner: tuple[Axis, ...]  # and these a row's elements, from 0
    along: Axis  # the axis of either kind that runs along memory
    stages: tuple[Stage, ...] = ()  # with the chain's elements inlined where they're read
    stored: frozenset[Tensor] = frozenset()  # the targets that are needed outside the chain

    @staticmethod
    def of(stage: Stage, reduction: Reduce) -> "Chain":
        return Chain(stage.axes, reduction.axes, reduction.axes[-1], (stage,), frozenset({stage.target}))

    @property
    def in_memory_order(self) -> list[Axis]:
        """The inner axes, where one of them runs along memory."""
        return [*(axis for axis in self.inner if axis != self.along), self.along]

    @functools.cached_property
    def reductions(self) -> tuple[Reduce, ...]:
        return self._reductions_in(*(stage.value for stage in self.stages))

    @functools.cached_property
    def passes(self) -> list[Pass]:
        """Everything is done in the first pass that has the values it needs."""
        known_from: dict[Tensor, int] = {}

        def first_pass(expr: Expr) -> int:
            return max((known_from.get(read.tensor, 0) for read in reads(expr)), default=0)

        elements = [stage for stage in self.stages if self.is_elementwise(stage)]
        values = [stage for stage in self.stages if stage not in elements]
        for stage in values:
            after = (first_pass(reduction) + 1 for reduction in self._reductions_in(stage.value))
            known_from[stage.target] = max(1, first_pass(stage.value), *after)
        found = (
            Pass(
                tuple(reduction for reduction in self.reductions if first_pass(reduction) == number),
                tuple(stage for stage in elements if first_pass(stage.value) == number and stage.target in self.stored),
                tuple(stage for stage in values if known_from[stage.target] == number + 1),
            )
            for number in itertools.count()
        )
        return list(itertools.takewhile(lambda each: each.roots, found))

    @property
    def is_one_loop(self) -> bool:
        """Whether these are only sibling reductions, and arithmetic on their results."""
        return len(self.passes) == 1 and not any(map(self.is_elementwise, self.stages))

    def is_elementwise(self, stage: Stage) -> bool:
        return len(stage.axes) > len(self.outer)

    def job_within(self, job: Job) -> Job:
        """A job over the rows, named for the first reduction, with the text of every stage."""
        head = next(stage for stage in self.stages if not self.is_elementwise(stage))
        return replace(job.alone(), stage=replace(head, text=text_of(self.stages)))

    def compute_values(self, block: Block, stages: Sequence[Stage], known: dict[Expr, Expr]) -> None:
        """Adds these stages' values to `known`, which has the totals that they need."""
        for stage in stages:
            known[element_of(stage)] = block.let(stage.target.name, block.evaluate(stage.value, known))

    def store_values(self, block: Block, known: dict[Expr, Expr]) -> None:
        for stage in self.stages:
            if stage.target in self.stored and not self.is_elementwise(stage):
                block.emit(Assign(block.memory.element(stage.target, stage.indices), known[element_of(stage)]))

    def _reductions_in(self, *roots: Expr) -> tuple[Reduce, ...]:
        return tuple(node for node in walk(*roots) if isinstance(node, Reduce) and node.axes == self.inner)


def element_of(stage: Stage) -> Read:
    return Read(stage.target, stage.indices)


def total_bytes(reductions: Sequence[Reduce]) -> int:
    return sum(max(reduction.dtype.size, 4) for reduction in reductions)


def starting_at(job: Job) -> list[Chain]:
    """The chains that start with the job's stage and have a reduction, from the shortest to the longest."""
    stages = list(itertools.takewhile(lambda stage: stage.write is Write.DEFINE, (job.stage, *job.following)))
    head = next((stage for stage in stages[:_MAX_STAGES] if _row_reduction(stage)), None)
    if head is None or (reduction := _row_reduction(head)) is None:
        return []
    inner = tuple(Axis(axis.var, build.const(0), extent(axis, job.program.facts)) for axis in reduction.axes)
    along = along_memory(head, reduction)
    chain = Chain(head.axes, inner, next(axis for axis in (*head.axes, *inner) if axis.var is along.var))
    ahead = set(reads(_in_axes(job, head, reduction, (*chain.outer, *chain.inner), chain).value))

    found = []
    for count, stage in enumerate(stages[:_MAX_STAGES], 1):
        if (joined := _joined(job, chain, stage, ahead)) is None:
            break
        wanted = job.needed_after(count)
        members = (*chain.stages, joined)
        chain = replace(chain, stages=members, stored=frozenset(wanted & {member.target for member in members}))
        if any(total_bytes(each.reductions) > MAX_TOTAL_BYTES for each in chain.passes):
            break
        if chain.reductions:
            found.append(chain)
    return found


def _row_reduction(stage: Stage) -> Reduce | None:
    """A long reduction, or else a fixed one that takes whole rows of a tensor."""

    def takes_rows(reduction: Reduce) -> bool:
        axis = reduction.axes[-1]
        return (build.integer(axis.stop) or 0) >= _MIN_FIXED_ROW and any(
            read.indices[-1:] == (axis.var,) and set(stage.indices) <= set(read.indices)
            for read in access.streams(reduction.term)
        )

    reductions = (node for node in always_evaluated(stage.value) if isinstance(node, Reduce))
    return long_reduction(stage) or next(filter(takes_rows, reductions), None)


def along_memory(stage: Stage, reduction: Reduce) -> Axis:
    """The axis that neighbouring threads should run along."""

    def awkwardness(axis: Axis) -> tuple[bool, int, bool]:
        streams = access.streams(reduction.term)
        runs_along = any(axis.var in access.direct_variables(*read.indices[-1:]) for read in streams)
        strided = access.strided_reads(reduction.term, axis.var)
        # Between equals, an output axis needs no combining. Where nothing is read, there's only the work to spread.
        return not runs_along, strided, (axis in reduction.axes) == runs_along

    return min(reversed([*stage.axes, *reduction.axes]), key=awkwardness)


def _joined(job: Job, chain: Chain, stage: Stage, ahead: set[Read]) -> Stage | None:
    """The stage in the chain's axes, matched so as to share the most reads. `ahead` has the first reduction's."""
    members = {member.target: member for member in chain.stages}
    elements: dict[Expr, Expr] = {element_of(each): each.value for each in chain.stages if chain.is_elementwise(each)}
    shared = {*ahead, *map(element_of, chain.stages), *reads(*(member.value for member in chain.stages))}

    def fits(candidate: Stage) -> bool:
        inside = [read for read in reads(candidate.value) if read.tensor in members]
        if any(read is not element_of(members[read.tensor]) for read in inside):
            return False
        if not chain.is_elementwise(candidate):
            return bool(inside or Chain(chain.outer, chain.inner, chain.along, (candidate,)).reductions)
        # A stencil or a transpose is better off with its own schedule.
        facts = job.program.facts.within(candidate.axes)
        rest = build.substitute(candidate.value, {read: Var("shared", read.dtype) for read in shared})
        return (
            bool(inside or not chain.reductions)
            and candidate.indices[-1] is chain.along.var
            and access.packable_reads(rest if inside else candidate.value, chain.along.var, facts) is not None
        )

    best, most = None, -1
    for candidate in _candidates(job, chain, stage):
        score = len(shared & {*reads(candidate.value), element_of(candidate)})
        if score > most and fits(candidate):
            best, most = candidate, score
    if best is None:
        return None
    value = build.substitute(best.value, elements)
    is_named = chain.is_elementwise(best) and children(value)
    return replace(best, value=Named(best.target.name, value) if is_named else value)


def _candidates(job: Job, chain: Chain, stage: Stage) -> Iterator[Stage]:
    """The stage in each way that its axes match the chain's."""

    def matchings(own: Sequence[Axis], free: Sequence[Axis]) -> Iterator[tuple[Axis, ...]]:
        if not own and not free:
            yield ()
        for axis in free if len(own) == len(free) else ():
            if extent(axis, job.program.facts) is extent(own[0], job.program.facts):
                others = [other for other in free if other is not axis]
                yield from ((axis, *rest) for rest in matchings(own[1:], others))

    reduction = _row_reduction(stage)
    if reduction and len(stage.axes) == len(chain.outer):
        along = [*stage.axes, *reduction.axes].index(along_memory(stage, reduction))
        pairs = itertools.product(
            itertools.islice(matchings(stage.axes, chain.outer), _MAX_MATCHINGS),
            itertools.islice(matchings(reduction.axes, chain.inner), _MAX_MATCHINGS),
        )
        for outer, inner in itertools.islice(pairs, _MAX_MATCHINGS):
            if (*outer, *inner)[along] == chain.along:
                yield _in_axes(job, stage, reduction, (*outer, *inner), chain)
    elif not long_reduction(stage):
        free = chain.outer if len(stage.axes) == len(chain.outer) else (*chain.outer, *chain.inner)
        for axes in itertools.islice(matchings(stage.axes, free), _MAX_MATCHINGS):
            yield _in_axes(job, stage, None, axes, chain)


def _in_axes(job: Job, stage: Stage, reduction: Reduce | None, axes: Sequence[Axis], chain: Chain) -> Stage:
    """`axes` take the place of the stage's own, and then of its reduction's."""
    own = [*stage.axes, *(reduction.axes if reduction else ())]
    moved: dict[Expr, Expr] = {old.var: build.add(new.var, old.start) for old, new in zip(own, axes, strict=True)}
    replacements: dict[Expr, Expr] = {axis.var: moved[axis.var] for axis in stage.axes}
    if reduction:
        term = simplify(build.substitute(reduction.term, moved), job.program.facts.within(axes))
        replacements[reduction] = Reduce(reduction.fold, chain.inner, term)
    kept = tuple(axes[: len(stage.axes)])
    value = build.substitute(stage.value, replacements)
    return replace(stage, axes=kept, indices=tuple(axis.var for axis in kept), value=value)
