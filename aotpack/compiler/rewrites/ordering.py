"""Puts the equations that could share a kernel next to one another, whatever their order on the page."""

from collections import Counter
from collections.abc import Sequence

from aotpack.compiler.ir.expr import Expr, Tensor, Var, reads
from aotpack.compiler.ir.program import Equation, Program
from aotpack.compiler.rewrites.fusion import tensors_read
from aotpack.compiler.rewrites.tables import table_equations

_RECENT = 4  # equations, whose tensors are taken to be at hand
_SMALL = 1 / 16


def by_dependency(equations: Sequence[Equation], program: Program) -> list[Equation]:
    """From the last back: next comes what the latest equations wait for, and of that, what shares the most memory."""
    touched = {each: {each.target, *tensors_read(each)} for each in equations}
    sizes = {tensor: program.elements(tensor) for each in touched.values() for tensor in each}
    readers = Counter(tensor for each in equations for tensor in tensors_read(each))
    producers = {each.target: each for each in equations}
    tables, depths, positions = (
        table_equations(equations),
        depths_of(equations),
        {each: n for n, each in enumerate(equations)},
    )
    largest = max(sizes.values(), default=0)
    ready, placed = [each for each in equations if not readers[each.target]], list[Equation]()

    def preference(equation: Equation) -> tuple[object, ...]:
        recent = {tensor for each in placed[-_RECENT:] for tensor in touched[each]}
        shared = sum(sizes[tensor] for tensor in touched[equation] & recent)
        is_table = equation.target in tables and sizes[equation.target] < _SMALL * largest
        is_awaited = equation.target in readers
        stays_near = shared >= _SMALL * max((sizes[tensor] for tensor in recent), default=0)
        return not is_table, is_awaited, stays_near, -depths[equation.target], shared, positions[equation]

    while ready:
        placed.append(max(ready, key=preference))
        ready.remove(placed[-1])
        for tensor in tensors_read(placed[-1]):
            readers[tensor] -= 1
            if not readers[tensor] and tensor in producers:
                ready.append(producers[tensor])
    return placed[::-1]


def depths_of(equations: Sequence[Equation]) -> dict[Tensor, int]:
    """How many times each is read at other points than its reader's own, on the longest way to a result."""
    depths = {each.target: 0 for each in equations}
    for equation in reversed(equations):
        for read in reads(*equation.expressions):
            if read.tensor in depths:
                depth = depths[equation.target] + (not is_own_point(read.indices))
                depths[read.tensor] = max(depths[read.tensor], depth)
    return depths


def is_own_point(indices: Sequence[Expr]) -> bool:
    return all(isinstance(index, Var) for index in indices)
