"""Joins neighbouring equations into one kernel's worth of work: several values at each point of one set of axes."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Axis, Const, Expr, Reduce, Tensor, children, reads, walk
from aotpack.compiler.ir.facts import is_geometric
from aotpack.compiler.ir.program import Equation, Program, Write
from aotpack.compiler.lowering.grid import Job
from aotpack.compiler.rewrites.fusion import inline, long_reduction, tree_size

_MAX_EQUATIONS = 24
_MAX_NODES = 2500
_MAX_TAPS = 4096
# A producer with far fewer points than its reader, such as a table of weights, is better computed once.
_MAX_UPSAMPLING = 4


@dataclass(frozen=True)
class Group:
    equations: tuple[Equation, ...]
    axes: tuple[Axis, ...]
    values: dict[Tensor, Expr]  # what reaches memory; the other equations are inlined in these
    recomputes: bool  # whether an inlined equation is needed at several points, or by other tiles

    @property
    def has_long_reduction(self) -> bool:
        return any(map(long_reduction, self.equations))


def count_points(axes: Sequence[Axis]) -> int:
    """Of axes with fixed ranges."""
    return math.prod(max(build.integer(build.sub(axis.stop, axis.start)) or 0, 0) for axis in axes)


def groups(job: Job) -> Iterator[Group]:
    """The runs that start with the job's equation, longest first."""
    later = (job.equation, *job.following)
    run = list(_inlined(itertools.takewhile(_is_local, later[:_MAX_EQUATIONS]), job.program))
    for count in range(len(run), 0, -1):
        last, recomputes = run[count - 1]
        wanted = job.needed_after(count)
        stored = [equation for equation, _ in run[:count] if equation.target in wanted]
        if stored and all(_extents(equation) == _extents(last) for equation in stored):
            values = {
                equation.target: build.substitute(
                    equation.value, dict(zip(equation.indices, last.indices, strict=True))
                )
                for equation in stored
            }
            yield Group(later[:count], last.axes, values, recomputes)


def _is_local(equation: Equation) -> bool:
    def is_fixed(axes: Sequence[Axis]) -> bool:
        return 0 < count_points(axes) <= _MAX_TAPS and all(isinstance(axis.start, Const) for axis in axes)

    windows = (node.axes for node in walk(equation.value) if isinstance(node, Reduce))
    return equation.write is Write.DEFINE and bool(equation.axes) and all(map(is_fixed, windows))


def _inlined(equations: Iterable[Equation], program: Program) -> Iterator[tuple[Equation, bool]]:
    """Each equation with the earlier ones inlined, while that is sensible; and whether any so far recomputes."""
    producers: dict[Tensor, Equation] = {}
    recomputes = False
    for equation in equations:
        uses = [read for read in reads(equation.value) if read.tensor in producers]
        sources = [producers[read.tensor] for read in uses]
        terms = (node.term for node in walk(equation.value) if isinstance(node, Reduce))
        in_windows = [read for read in reads(*terms) if read.tensor in producers]
        if (
            not all(is_geometric(index) for read in uses for index in read.indices)
            or any(program.points(source.axes) * _MAX_UPSAMPLING < program.points(equation.axes) for source in sources)
            or sum(tree_size(source.value) for source in sources) > _MAX_NODES
            or any(_taps(equation.value) * _taps(producers[read.tensor].value) > _MAX_TAPS for read in in_windows)
        ):
            return
        recomputes |= any(read.indices != equation.indices for read in uses)
        for source in dict.fromkeys(sources):
            equation = inline(source, equation, program)
        producers[equation.target] = equation
        yield equation, recomputes


def _taps(expr: Expr) -> int:
    """Windows inside windows multiply."""
    nodes = walk(expr, enter=lambda node: () if isinstance(node, Reduce) else children(node))
    return max((count_points(node.axes) * _taps(node.term) for node in nodes if isinstance(node, Reduce)), default=1)


def _extents(equation: Equation) -> list[Expr]:
    return [axis.stop for axis in equation.axes]
