"""The compiler's table of contents: the rewrites, and then the schedules, in their order."""

from collections.abc import Callable, Sequence

from aotpack.compiler.ir.program import Program
from aotpack.compiler.ir.verifier import verified
from aotpack.compiler.lowering.functions import Lowered, check_function, cpu_function, plan_function
from aotpack.compiler.lowering.grid import Job
from aotpack.compiler.lowering.knobs import Knobs
from aotpack.compiler.lowering.memory import Memory
from aotpack.compiler.rewrites.fusion import fuse, needed_equations
from aotpack.compiler.rewrites.moments import in_one_pass
from aotpack.compiler.schedules import contractions, histograms, lookups, maps, plain, reductions, stencils, transposes

# Each returns how many equations it has planned, from the job's own on. With 0, it leaves the job to the next.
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


def lower(program: Program, knobs: Knobs | None = None, schedules: Sequence[Schedule] = SCHEDULES) -> Lowered:
    def first_that_fits(job: Job) -> int:
        return next(count for schedule in schedules if (count := schedule(job)))

    memory = Memory(program)
    verified(program.equations, program)
    rewritten = verified(in_one_pass(verified(fuse(program), program), program), program)
    return Lowered(
        program,
        check=check_function(memory),
        plan=plan_function(memory, rewritten, first_that_fits, knobs or Knobs()),
        cpu=cpu_function(memory, needed_equations(program)),
    )
