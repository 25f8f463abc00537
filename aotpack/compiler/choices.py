"""What `aotpack save` tells of the schedules that it chose."""

from collections.abc import Iterator

from aotpack.compiler.ir import loops
from aotpack.compiler.ir.expr import Reduce, walk
from aotpack.compiler.ir.program import Equation, Program
from aotpack.compiler.lowering.functions import Lowered
from aotpack.compiler.lowering.grid import Job
from aotpack.compiler.passes import SCHEDULES, lower
from aotpack.compiler.schedules import plain

_LARGE = 1 << 20  # steps; below this, a launch costs about as much as the work


def lower_with_warnings(program: Program) -> tuple[Lowered, list[str]]:
    warnings = []

    def last_resort(job: Job) -> int:
        if (steps := _steps(program, job.equation)) >= _LARGE:
            warnings.append(
                f"{program.name}: no fast schedule fits '{job.equation.target.name}', which takes {steps:,} steps "
                f"at the typical sizes, so it runs as one element per thread and may be slow\n  {job.equation.text[-1]}"
            )
        return plain.schedule(job)

    return lower(program, None, [last_resort if each is plain.schedule else each for each in SCHEDULES]), warnings


def kernel_lines(heading: str, lowered: Lowered) -> Iterator[str]:
    kernels = [each.kernel for each in loops.statements(lowered.plan) if isinstance(each, loops.Launch)]
    width = max((len(kernel.name) for kernel in kernels), default=0)
    yield f"{heading}:"
    yield from (f"  {kernel.name:{width}}  {kernel.comment[-1]}" for kernel in kernels)


def _steps(program: Program, equation: Equation) -> int:
    """A size with no typical value counts as 1: we don't warn on a guess."""
    sizes = {size: program.typical_sizes.get(size, 1) for size in program.sizes}
    lengths = (program.points(node.axes, sizes) for node in walk(equation.value) if isinstance(node, Reduce))
    return program.points(equation.axes, sizes) * max(lengths, default=1)
