"""Stages that a thread per point suits best, where packs and tiles would only multiply the code: small tables, such as
a resize's weights, and windows at a place that data chooses, since neighbouring points can't share those."""

from collections.abc import Iterable

from aotpack.ir.expr import Expr, Op, Reduce, Tensor, reads, walk
from aotpack.ir.facts import is_geometric
from aotpack.ir.program import Program, Stage
from aotpack.scheduling import plain
from aotpack.scheduling.fusion import largest_argument, long_reduction
from aotpack.scheduling.grid import Job

_SMALL = 1 / 16  # of the largest argument
_FEW_TAPS = 16  # at the typical sizes, in a window whose size the call decides


def schedule(job: Job) -> int:
    reduction = long_reduction(job.stage)
    if reduction and job.program.points(reduction.axes) > _FEW_TAPS:
        return 0
    is_lookup = gathers_windows([job.stage.value]) or _is_small_table(job.stage, job.program)
    return plain.schedule(job) if is_lookup else 0


def gathers_windows(values: Iterable[Expr]) -> bool:
    terms = (node.term for node in walk(*values) if isinstance(node, Reduce))
    return not all(is_geometric(_unchecked(index)) for read in reads(*terms) for index in read.indices)


def _unchecked(index: Expr) -> Expr:
    return index.args[0] if isinstance(index, Op) and index.name == "require" else index


def _is_small_table(stage: Stage, program: Program) -> bool:
    """A table is made from sizes, params and constants alone."""
    tables: set[Tensor] = set()
    for each in program.stages:
        if all(read.tensor in tables or read.tensor.values is not None for read in reads(*each.expressions)):
            tables.add(each.target)
    is_small = program.points(stage.axes) < _SMALL * largest_argument(program)
    return is_small and stage.target in tables and stage.target not in program.outputs
