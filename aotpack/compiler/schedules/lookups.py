"""Equations that a thread per point suits best, where packs and tiles would only multiply the code.

They are small tables, such as a resize's weights, and windows at a place that data chooses, which neighbouring points
can't share.
"""

from collections.abc import Iterable

from aotpack.compiler.ir.expr import Expr, Op, Reduce, Tensor, reads, walk
from aotpack.compiler.ir.facts import is_geometric
from aotpack.compiler.ir.program import Equation, Program
from aotpack.compiler.lowering.grid import Job
from aotpack.compiler.rewrites.fusion import largest_argument, long_reduction
from aotpack.compiler.schedules import plain

_SMALL = 1 / 16  # of the largest argument
_FEW_TAPS = 16  # at the typical sizes, in a window whose size the call decides


def schedule(job: Job) -> int:
    reduction = long_reduction(job.equation)
    if reduction and job.program.points(reduction.axes) > _FEW_TAPS:
        return 0
    is_lookup = gathers_windows([job.equation.value]) or _is_small_table(job.equation, job.program)
    return plain.schedule(job) if is_lookup else 0


def gathers_windows(values: Iterable[Expr]) -> bool:
    terms = (node.term for node in walk(*values) if isinstance(node, Reduce))
    return not all(is_geometric(_unchecked(index)) for read in reads(*terms) for index in read.indices)


def _unchecked(index: Expr) -> Expr:
    return index.args[0] if isinstance(index, Op) and index.name == "require" else index


def _is_small_table(equation: Equation, program: Program) -> bool:
    """A table is made from sizes, params and constants alone."""
    tables: set[Tensor] = set()
    for each in program.equations:
        if all(read.tensor in tables or read.tensor.values is not None for read in reads(*each.expressions)):
            tables.add(each.target)
    is_small = program.points(equation.axes) < _SMALL * largest_argument(program)
    return is_small and equation.target in tables and equation.target not in program.outputs
