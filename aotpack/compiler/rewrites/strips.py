"""Starts a long reduction of a filter's results in short strips, which the filter's own kernel can take."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Axis, Expr, Read, Reduce, Tensor, Var, alarms, reads, walk
from aotpack.compiler.ir.program import Equation, Program, Write
from aotpack.compiler.ir.simplify import extent
from aotpack.compiler.ir.sliding import slide
from aotpack.compiler.rewrites.fusion import long_reduction, tensors_read

_STRIP = 8
_LEAST_POINTS = 1 << 14  # of one total; shorter reductions are windows themselves


def in_strips(equations: Sequence[Equation], program: Program) -> list[Equation]:
    filtered: set[Tensor] = set()
    done: list[Equation] = []
    for equation in equations:
        reduction = long_reduction(equation) if equation.write is Write.DEFINE else None
        is_total = reduction and len(reduction.axes) > 1 and program.points(reduction.axes) >= _LEAST_POINTS
        if reduction and is_total and not alarms(reduction):
            around = equation.axes + reduction.axes
            sources = {read.tensor for read in reads(reduction.term)}
            if _has_window(reduction.term, around) or (sources & filtered) - set(program.outputs):
                done += _parts(equation, reduction, program)
                continue
        elif _has_window(equation.value, equation.axes) or tensors_read(equation) & filtered:
            filtered.add(equation.target)
        done.append(equation)
    return done


def _has_window(value: Expr, axes: Sequence[Axis]) -> bool:
    windows = [node for node in walk(value) if isinstance(node, Reduce)]
    return any(
        slide(read, axis.var, tap.var) for each in windows for read in reads(each) for axis in axes for tap in each.axes
    )


def _parts(equation: Equation, reduction: Reduce, program: Program) -> Iterator[Equation]:
    def defined(suffix: str, axes: Sequence[Axis], value: Expr) -> Equation:
        """Each equation has axes of its own, from 0."""
        own = tuple(Axis(Var(axis.var.name), build.const(0), extent(axis, program.facts)) for axis in axes)
        value = build.substitute(
            value, {old.var: build.add(new.var, old.start) for old, new in zip(axes, own, strict=True)}
        )
        limits = None if value.dtype.is_float else program.facts.intervals.within(own).of(value)
        target = Tensor(
            f"{equation.target.name}_{suffix}", value.dtype, tuple(axis.stop for axis in own), limits=limits
        )
        return Equation(target, own, tuple(axis.var for axis in own), value, equation.text)

    terms = defined("term", equation.axes + reduction.axes, reduction.term)
    *outer, down, across = terms.axes
    strip = Axis(Var(down.var.name), build.const(0), build.ceil_div(down.stop, _STRIP))
    step = Axis(Var("step"), build.const(0), build.const(_STRIP))
    row = build.add(build.mul(_STRIP, strip.var), step.var)
    term = Read(terms.target, (*terms.indices[:-2], row, across.var))
    padded = build.select(build.less(row, down.stop), term, build.identity(reduction.fold, reduction.dtype))
    strips = defined("strip", (*outer, strip, across), Reduce(reduction.fold, (step,), padded))
    left = tuple(replace(axis, var=Var(axis.var.name)) for axis in strips.axes[len(equation.axes) :])
    total = Reduce(reduction.fold, left, Read(strips.target, (*equation.indices, *(axis.var for axis in left))))
    yield from (terms, strips, replace(equation, value=build.substitute(equation.value, {reduction: total})))
