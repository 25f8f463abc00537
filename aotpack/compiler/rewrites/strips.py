"""Starts a long reduction in short strips, where that makes it work for tiles.

The strips of a filter's results are taken by the filter's own kernel. Those of a sum over all pairs are many points,
and each point's channels share their work.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Axis, Expr, Read, Reduce, Tensor, Var, alarms, reads, variables, walk
from aotpack.compiler.ir.program import Equation, Program, Write
from aotpack.compiler.ir.simplify import extent
from aotpack.compiler.ir.sliding import slide
from aotpack.compiler.rewrites.fusion import MANY_POINTS, long_reduction, tensors_read

_STRIP = 8
_MAX_CHANNELS, _LEAST_RUN, _LEAST_PAIRS = 4, 64, 1 << 24
_LEAST_POINTS = 1 << 14  # of one total; shorter reductions are windows themselves


def in_strips(equations: Sequence[Equation], program: Program) -> list[Equation]:
    filtered: set[Tensor] = set()
    done: list[Equation] = []
    for equation in equations:
        reduction = long_reduction(equation) if equation.write is Write.DEFINE else None
        if reduction and meets_every_element(equation, program):
            done += _in_runs(equation, reduction, program)
            continue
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


def meets_every_element(equation: Equation, program: Program) -> bool:
    """Whether each point meets all of something small, as bodies do, and that is no matrix product."""
    reduction = long_reduction(equation)
    if not reduction or not equation.axes or len(reduction.axes) > 1 or alarms(reduction):
        return False
    steps, own = program.points(equation.axes + reduction.axes), set(equation.indices)
    reused = all(program.elements(read.tensor) * _LEAST_RUN <= steps for read in reads(reduction))
    slides = (slide(read, axis.var, reduction.axes[0].var) for read in reads(reduction) for axis in equation.axes)
    is_window = any(each and each.stride < _LEAST_RUN for each in slides)
    has_channels = len(own) > 1 and 1 < (build.integer(equation.axes[-1].stop) or 0) <= _MAX_CHANNELS
    has_distance = any(isinstance(node, Reduce) and own <= variables(node) for node in walk(reduction.term))
    return (has_channels or has_distance) and reused and not is_window and steps >= _LEAST_PAIRS


def _in_runs(equation: Equation, reduction: Reduce, program: Program) -> list[Equation]:
    (tap,), points = (
        reduction.axes,
        program.points(
            tuple(axis for axis in equation.axes if (build.integer(axis.stop) or _LEAST_RUN) > _MAX_CHANNELS)
        ),
    )
    if points >= MANY_POINTS:
        return [equation]
    length = max(1 << (program.points((tap,)) * points // (8 * MANY_POINTS)).bit_length(), _LEAST_RUN)
    run = Axis(Var("run"), build.const(0), build.ceil_div(extent(tap, program.facts), length))
    step = Axis(Var(tap.var.name), build.const(0), build.const(length))
    at = build.add(build.add(build.mul(length, run.var), step.var), tap.start)
    term = build.select(
        build.less(at, tap.stop),
        build.substitute(reduction.term, {tap.var: at}),
        build.identity(reduction.fold, reduction.dtype),
    )
    runs = _defined(equation, "run", (run, *equation.axes), Reduce(reduction.fold, (step,), term), program)
    total = Reduce(reduction.fold, (run,), Read(runs.target, (run.var, *equation.indices)))
    return [runs, replace(equation, value=build.substitute(equation.value, {reduction: total}))]


def _has_window(value: Expr, axes: Sequence[Axis]) -> bool:
    windows = [node for node in walk(value) if isinstance(node, Reduce)]
    return any(
        slide(read, axis.var, tap.var) for each in windows for read in reads(each) for axis in axes for tap in each.axes
    )


def _defined(whole: Equation, suffix: str, axes: Sequence[Axis], value: Expr, program: Program) -> Equation:
    """A part of an equation, with axes of its own, from 0."""
    own = tuple(Axis(Var(axis.var.name), build.const(0), extent(axis, program.facts)) for axis in axes)
    value = build.substitute(
        value, {old.var: build.add(new.var, old.start) for old, new in zip(axes, own, strict=True)}
    )
    limits = None if value.dtype.is_float else program.facts.intervals.within(own).of(value)
    target = Tensor(f"{whole.target.name}_{suffix}", value.dtype, tuple(axis.stop for axis in own), limits=limits)
    return Equation(target, own, tuple(axis.var for axis in own), value, whole.text)


def _parts(equation: Equation, reduction: Reduce, program: Program) -> Iterator[Equation]:
    terms = _defined(equation, "term", equation.axes + reduction.axes, reduction.term, program)
    *outer, down, across = terms.axes
    strip = Axis(Var(down.var.name), build.const(0), build.ceil_div(down.stop, _STRIP))
    step = Axis(Var("step"), build.const(0), build.const(_STRIP))
    row = build.add(build.mul(_STRIP, strip.var), step.var)
    term = Read(terms.target, (*terms.indices[:-2], row, across.var))
    padded = build.select(build.less(row, down.stop), term, build.identity(reduction.fold, reduction.dtype))
    strips = _defined(equation, "strip", (*outer, strip, across), Reduce(reduction.fold, (step,), padded), program)
    left = tuple(replace(axis, var=Var(axis.var.name)) for axis in strips.axes[len(equation.axes) :])
    total = Reduce(reduction.fold, left, Read(strips.target, (*equation.indices, *(axis.var for axis in left))))
    yield from (terms, strips, replace(equation, value=build.substitute(equation.value, {reduction: total})))
