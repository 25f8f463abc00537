"""How an expression's reads run through memory."""

from collections.abc import Iterator

from aotpack.compiler.ir.expr import Axis, Expr, Read, Reduce, Var, children, reads, walk
from aotpack.compiler.ir.program import Equation


def direct_variables(*roots: Expr) -> set[Var]:
    """The variables used other than through a read."""
    nodes = walk(*roots, enter=lambda node: () if isinstance(node, Read) else children(node))
    return {node for node in nodes if isinstance(node, Var)}


def streams(expr: Expr) -> Iterator[Read]:
    """The reads of memory; tables are small and stay in cache."""
    return (read for read in reads(expr) if read.tensor.values is None)


def strided_reads(expr: Expr, var: Var) -> int:
    """How many reads would jump through memory between threads with neighbouring values of `var`."""
    return sum(var in direct_variables(*read.indices[:-1]) for read in streams(expr))


def along_memory(equation: Equation, reduction: Reduce) -> Axis:
    """The axis that neighbouring threads should run along."""

    def awkwardness(axis: Axis) -> tuple[bool, int, bool]:
        runs_along = any(axis.var in direct_variables(*read.indices[-1:]) for read in streams(reduction.term))
        strided = strided_reads(reduction.term, axis.var)
        # Between equals, an output axis needs no combining. Where nothing is read, there's only the work to spread.
        return not runs_along, strided, (axis in reduction.axes) == runs_along

    return min(reversed([*equation.axes, *reduction.axes]), key=awkwardness)
