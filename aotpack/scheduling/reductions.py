"""Chooses the axis that neighbouring threads of a long reduction run along, and with it the schedule."""

from dataclasses import replace

from aotpack.ir import build
from aotpack.ir.expr import Axis, Expr, Reduce
from aotpack.ir.simplify import extent, simplify
from aotpack.scheduling import access, columns, rows
from aotpack.scheduling.fusion import long_reduction
from aotpack.scheduling.grid import Job


def schedule(job: Job) -> int:
    found = long_reduction(job.stage)
    if found is None:
        return 0
    reduction = _from_zero(found, job)
    job = replace(job, stage=replace(job.stage, value=build.substitute(job.stage.value, {found: reduction})))

    def awkwardness(axis: Axis) -> tuple[bool, int, bool]:
        runs_along = any(axis.var in access.direct_variables(*read.indices[-1:]) for read in access.streams(found.term))
        # Between equals, an output axis needs no combining. Where nothing is read, there's only the work to spread.
        return not runs_along, access.strided_reads(found.term, axis.var), (axis in reduction.axes) == runs_along

    along = min(reversed([*job.stage.axes, *reduction.axes]), key=awkwardness)
    (rows if along in reduction.axes else columns).schedule(job, reduction, along)
    return 1


def _from_zero(reduction: Reduce, job: Job) -> Reduce:
    axes = tuple(Axis(axis.var, build.const(0), extent(axis, job.program.facts)) for axis in reduction.axes)
    moved: dict[Expr, Expr] = {axis.var: build.add(axis.var, axis.start) for axis in reduction.axes}
    return Reduce(reduction.fold, axes, simplify(build.substitute(reduction.term, moved), job.facts.within(axes)))
