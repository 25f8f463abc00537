"""Counts each reduction's axes from 0, so that the later passes meet one spelling of a range."""

from collections.abc import Sequence
from dataclasses import replace

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Axis, Expr, Reduce, Var
from aotpack.compiler.ir.program import Equation, Program
from aotpack.compiler.ir.simplify import simplify


def from_zero(equations: Sequence[Equation], program: Program) -> list[Equation]:
    def moved(equation: Equation) -> Equation:
        value = build.rewrite(equation.value, _moved)
        if value is equation.value:
            return equation
        return replace(equation, value=simplify(value, program.facts.within(equation.axes)))

    return list(map(moved, equations))


def _moved(node: Expr) -> Expr:
    if not isinstance(node, Reduce):
        return node
    axes: list[Axis] = []
    old: dict[Expr, Expr] = {}
    for axis in node.axes:
        start, stop = build.substitute(axis.start, old), build.substitute(axis.stop, old)
        if build.integer(start):
            axes.append(Axis(Var(axis.var.name, axis.var.dtype), build.const(0), build.sub(stop, start)))
            old[axis.var] = build.add(axes[-1].var, start)
        else:
            axes.append(Axis(axis.var, start, stop))
    return Reduce(node.fold, tuple(axes), build.substitute(node.term, old)) if old else node
