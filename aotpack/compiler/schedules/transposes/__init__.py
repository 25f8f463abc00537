"""Maps whose reads run along one axis in memory, and whose target runs along another."""

from aotpack.compiler.ir import build
from aotpack.compiler.lowering.grid import Job
from aotpack.compiler.schedules import plain
from aotpack.compiler.schedules.transposes import pixels, tiles
from aotpack.compiler.schedules.transposes.pattern import find, merged_extents


def schedule(job: Job) -> int:
    transpose = find(job)
    if transpose is None:
        return 0
    extents = merged_extents(job, transpose)
    variants = [*pixels.variants(job, transpose, extents), *tiles.variants(job, transpose, extents)]

    def dispatch(job: Job, position: int) -> None:
        if position == len(variants):
            plain.schedule(job)
            return
        variant = variants[position]
        taken, otherwise = job.host.nested(), job.host.nested()
        if variant.suits is not build.FALSE:
            variant.launch(job.on(taken))
        if variant.suits is not build.TRUE:
            dispatch(job.on(otherwise), position + 1)
        job.host.branch(variant.suits, taken, otherwise)

    dispatch(job, 0)
    return 1
