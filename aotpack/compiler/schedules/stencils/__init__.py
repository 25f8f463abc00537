"""Stencils, resampling, and runs of maps with several outputs: one kernel, with no intermediate in memory.

Tiles cover only the interior, and know nothing of edges. Other threads take the border, a point each,
with every rule intact. A tile is one thread's, in registers, or for a large window one block's, in shared memory.
"""

from dataclasses import replace

from aotpack.compiler.ir.program import text_of
from aotpack.compiler.lowering import access
from aotpack.compiler.lowering.grid import Job
from aotpack.compiler.schedules.stencils import in_registers, in_shared
from aotpack.compiler.schedules.stencils.group import groups


def schedule(job: Job) -> int:
    for group in groups(job):
        if len(group.equations) == 1 and _streams_as_a_map(job):
            return 0
        whole = replace(job, equation=replace(group.equations[-1], text=text_of(group.equations)))
        if in_registers.schedule(whole, group) or in_shared.schedule(whole, group):
            return len(group.equations)
    return 0


def _streams_as_a_map(job: Job) -> bool:
    return access.packable_reads(job.equation.value, job.equation.axes[-1].var, job.facts) is not None
