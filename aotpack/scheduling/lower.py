"""Lowers a program to its three host functions: the check of a call, the GPU's plan, and the CPU's loops."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from aotpack.dtypes import DType
from aotpack.ir import build, folding, loops
from aotpack.ir.expr import Const, Expr, Op, alarms, children, walk
from aotpack.ir.loops import BindAlarm, Body, Evaluate, Refuse, Return, Section
from aotpack.ir.program import Program, Stage, Write, text_of
from aotpack.ir.simplify import extent
from aotpack.scheduling import (
    contractions,
    histograms,
    lookups,
    maps,
    plain,
    reductions,
    reference,
    stencils,
    transposes,
)
from aotpack.scheduling.block import Block
from aotpack.scheduling.fusion import cost_of, fuse, long_reduction, needed_stages
from aotpack.scheduling.grid import Job
from aotpack.scheduling.knobs import Knobs
from aotpack.scheduling.memory import Memory
from aotpack.scheduling.moments import in_one_pass

# Each returns how many stages it has planned, from the job's own on. With 0, it leaves the job to the next.
Schedule = Callable[[Job], int]
SCHEDULES: tuple[Schedule, ...] = (
    contractions.schedule,
    transposes.schedule,
    lookups.schedule,
    stencils.schedule,
    reductions.schedule,
    histograms.schedule,
    maps.schedule,
    plain.schedule,
)


@dataclass(frozen=True)
class Lowered:
    program: Program
    check: Body
    plan: Body
    cpu: Body


def lower(program: Program, knobs: Knobs | None = None, schedules: Sequence[Schedule] = SCHEDULES) -> Lowered:
    expected = _long_work((), program)

    def plan_stages(host: Block, stages: Sequence[Stage]) -> int:
        nonlocal expected
        job = Job(program, stages[0], host.nested(), knobs or Knobs(), tuple(stages[1:]))
        count = next(count for schedule in schedules if (count := schedule(job)))
        if (work := _long_work(stages[:count], program)) is not expected:
            host.emit(Evaluate(Op("call.expect", (work,), DType.BOOL)))
            expected = work
        host.emit(*job.host.body)
        return count

    memory = Memory(program)
    as_written = [part for stage in needed_stages(program) for part in reference.with_wide_sums(stage)]
    return Lowered(
        program,
        check=_check(program, memory),
        plan=_host_function(program, memory, in_one_pass(fuse(program), program), plan_stages, touches_memory=False),
        cpu=_host_function(program, memory, as_written, reference.write_loops, touches_memory=True),
    )


def _host_function(
    program: Program,
    memory: Memory,
    stages: Sequence[Stage],
    write: Callable[[Block, Sequence[Stage]], int],
    *,
    touches_memory: bool,
) -> Body:
    """One that `touches_memory` itself must stop if its scratch failed. A plan's launches just do nothing."""
    host = Block(memory, program.facts.intervals, on_gpu=False, statements=memory.bind_arguments())
    intermediates = [stage.target for stage in stages if stage.target not in program.outputs]
    taken = [statement for tensor in intermediates for statement in memory.allocate(tensor)]
    taken += map(BindAlarm, alarms(*(root for stage in stages for root in stage.expressions)))
    host.emit(*taken)
    if taken and touches_memory:
        with host.when(loops.CALL_FAILED) as out_of_memory:
            out_of_memory.emit(Return())
    pending = list(_with_zero_fills(stages))
    while pending:
        section = host.nested()
        count = write(section, pending)
        host.emit(Section(text_of(pending[:count]), section.body))
        del pending[:count]
    return loops.without_unused(host.body)


def _long_work(stages: Sequence[Stage], program: Program) -> Expr:
    """The instructions in these stages' long reductions, whose threads could outlast Windows' watchdog."""
    total: Expr | None = None
    for stage in stages:
        if reduction := long_reduction(stage):
            work: Expr = build.const(1 + cost_of(reduction.term, program), DType.FLOAT64)
            for axis in stage.axes + reduction.axes:
                work = build.mul(work, build.convert(extent(axis, program.facts), work.dtype))
            total = build.add(total, work) if total else work
    return total or build.const(0, DType.FLOAT64)


def _with_zero_fills(stages: Iterable[Stage]) -> Iterator[Stage]:
    for stage in stages:
        if stage.write is not Write.DEFINE:
            yield Stage.filling(stage.target, (f"{stage.target.name} starts as zeros",))
        yield stage


def _check(program: Program, memory: Memory) -> Body:
    intervals = program.facts.intervals

    def checked(expr: Expr) -> Expr:
        parts = [checked(child) for child in children(expr)]
        match expr:
            case Op("add" | "sub" | "mul" as name, _, DType.INT64) if not intervals.fits(expr):
                return Op(f"call.{name}", tuple(parts), expr.dtype)
            # After an overflow, a divisor that can't be 0 is 0.
            case Op("quotient" | "remainder" as name, (_, divisor)) if not isinstance(divisor, Const):
                return build.op(folding.PLAIN_FORM[name], *parts)
        return build.with_children(expr, parts)

    host = Block(memory, intervals, on_gpu=False, statements=memory.bind_arguments())
    implied = {part for promise in program.promises for part in walk(*children(promise))}
    host.emit(*(Evaluate(checked(promise)) for promise in program.promises if promise not in implied))
    for refusal in program.refusals:
        with host.when(checked(refusal.condition)) as refused:
            refused.emit(Refuse(refusal.message, tuple(map(checked, refusal.values))))
    return loops.without_unused(host.body)
