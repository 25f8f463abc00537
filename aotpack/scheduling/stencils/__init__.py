"""Stencils, resampling, and runs of maps with several outputs: one kernel, with no intermediate in memory.

Tiles cover only the interior, and know nothing of edges. Other threads take the border, a point each,
with every rule intact. A tile is one thread's, in registers, or for a large window one block's, in shared memory.
"""

from dataclasses import replace

from aotpack.ir.program import text_of
from aotpack.scheduling import access
from aotpack.scheduling.grid import Job
from aotpack.scheduling.stencils import in_registers, in_shared
from aotpack.scheduling.stencils.group import groups


def schedule(job: Job) -> int:
    for group in groups(job):
        if len(group.stages) == 1 and _streams_as_a_map(job):
            return 0
        whole = replace(job, stage=replace(group.stages[-1], text=text_of(group.stages)))
        if in_registers.schedule(whole, group) or in_shared.schedule(whole, group):
            return len(group.stages)
    return 0


def _streams_as_a_map(job: Job) -> bool:
    return access.packable_reads(job.stage.value, job.stage.axes[-1].var, job.facts) is not None
