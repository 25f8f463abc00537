"""Maps whose reads run along one axis in memory, and whose target runs along another."""

from aotpack.ir import build
from aotpack.scheduling import plain
from aotpack.scheduling.grid import Job
from aotpack.scheduling.transposes import pixels, tiles
from aotpack.scheduling.transposes.pattern import find, merged_extents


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
