"""Joins contractions that one statement combines, as a gated layer does, so that neither is stored."""

from dataclasses import replace

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Named, always_evaluated, reads
from aotpack.compiler.ir.program import Equation, Write, text_of
from aotpack.compiler.lowering.grid import Job
from aotpack.compiler.rewrites.fusion import long_reduction
from aotpack.compiler.schedules.contractions.pattern import recognise
from aotpack.compiler.schedules.contractions.terms import MAX_SUMS, as_products


def with_siblings(job: Job) -> tuple[Equation, int]:
    """One equation for the job's and as many that follow it as can be joined, and how many those are in all."""
    equations = [job.equation, *job.following[: MAX_SUMS - 1]]
    for count in range(len(equations), 1, -1):
        producers, joined = equations[: count - 1], equations[count - 1]
        if job.needed_after(count).intersection(each.target for each in producers):
            continue
        apart = [recognise(as_products(each, job.program), job.program) for each in equations[:count]]
        for producer in reversed(producers):
            joined = _inlined(producer, joined) or job.equation
        together = recognise(as_products(joined, job.program), job.program) if joined is not job.equation else None
        if together and all(each and each.element_size == together.element_size for each in apart):
            return replace(joined, text=text_of(equations[:count])), count
    return job.equation, 1


def _inlined(producer: Equation, reader: Equation) -> Equation | None:
    """Where the reader takes each element once."""
    uses = [read for read in reads(reader.value) if read.tensor is producer.target]
    if len(uses) != 1 or reader.write is not Write.DEFINE or not long_reduction(producer):
        return None
    (read,) = uses
    once = len(read.indices) == len(reader.axes) and set(read.indices) == set(reader.indices)
    if not once or read not in always_evaluated(reader.value):
        return None
    value = build.substitute(producer.value, dict(zip(producer.indices, read.indices, strict=True)))
    return replace(reader, value=build.substitute(reader.value, {read: Named(producer.target.name, value)}))
