"""Cuts equations into stages, so that each value which neighbouring points share has a stage of its own."""

import functools
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TypeVar

from aotpack.compiler.ir import build, folding
from aotpack.compiler.ir.expr import (
    Axis,
    Const,
    Expr,
    Fold,
    Named,
    Op,
    Read,
    Reduce,
    Tensor,
    Var,
    alarms,
    children,
    reads,
    variables,
    walk,
)
from aotpack.compiler.ir.facts import conjuncts
from aotpack.compiler.ir.intervals import Intervals
from aotpack.compiler.ir.program import Equation, Program
from aotpack.compiler.ir.simplify import in_range
from aotpack.compiler.ir.sliding import slide
from aotpack.compiler.schedules.tiles import assumptions
from aotpack.compiler.schedules.tiles.edges import (
    Rules,
    edge_rules,
    folds_once,
    guarded_read,
    passes_through,
    safe_index,
)
from aotpack.compiler.schedules.tiles.forms import ZERO, Form, form_of, with_edge, without_edge
from aotpack.compiler.schedules.tiles.positions import keyed
from aotpack.compiler.schedules.tiles.stages import MAX_CHANNELS, Fetch, Graph, Stage, Use
from aotpack.interface.dtypes import DType
from aotpack.system.recursion import recursive

_Part = TypeVar("_Part")

_HALVED_TAPS = range(4, 49)
_FAR = (-(1 << 40), 1 << 40)


class _UnstageableError(Exception):
    pass


def graph_of(equations: Sequence[Equation], stored: Collection[Tensor], program: Program) -> Graph | None:
    builder = _Builder(equations, program)
    try:
        results = {each.target: builder.computed(each, {}) for each in equations if each.target in stored}
    except _UnstageableError:
        return None
    needed = set(results.values())
    for stage in reversed(builder.stages.values()):
        needed.update(use.stage for use in stage.uses.values() if stage in needed)
    stages = tuple(stage for stage in builder.stages.values() if stage in needed)
    return Graph(program, tuple(equations), stages, results, builder.assumed, builder.condition)


class _Builder:
    def __init__(self, equations: Sequence[Equation], program: Program) -> None:
        self.producers = {each.target: each for each in equations}
        self.program, self.result_axes = program, equations[-1].axes
        self.fixed = {*program.sizes, *program.params}
        self.assumed = assumptions.intervals(equations, program)
        self.rules = edge_rules(equations, self.fixed)
        near = folds_once(equations, self.fixed)
        self.folds_once = bool(program.at(near, program.aimed_sizes))
        self.condition = build.all_of(
            assumptions.condition(equations, self.assumed, program), *[near] * self.folds_once
        )
        self.stages: dict[Tensor, Stage] = {}
        self.made: dict[object, Stage] = {}
        self.places: list[Var] = []  # stand-ins for axes, by which equal stages are known
        names = Counter(node.name for each in equations for node in walk(each.value) if isinstance(node, Named))
        self.repeated = {name for name, count in names.items() if count > 1}

    @recursive
    def computed(self, equation: Equation, rules: Rules) -> Stage:
        rules = {**self.rules.get(equation.target, {}), **rules}
        rules = {dimension: rule for dimension, rule in rules.items() if rule != "zero"}
        key = equation, frozenset(rules.items())
        if key not in self.made:
            moved: dict[Expr, Expr] = {}
            edges = {}
            for dimension, rule in rules.items():
                var, size = equation.axes[dimension].var, equation.target.shape[dimension]
                if passes_through(equation, var, self.fixed):
                    moved[var] = with_edge(rule, var, size)
                elif rule == "wrap":
                    raise _UnstageableError
                else:
                    edges[var] = rule, size
            cutter = _Cutter(self, equation)
            value = cutter.cut(build.substitute(assumptions.applied(equation, self.fixed), moved))
            self.made[key] = cutter.stage(
                equation.target.name, self.arranged(equation, cutter.axes), value, edges=edges
            )
        return self.made[key]

    def arranged(self, equation: Equation, parts: Sequence[_Part]) -> tuple[_Part, ...]:
        """One for each of its axes. Its taps come first, so that its last axis is along memory as the results' is."""
        axes, results = equation.axes, self.result_axes
        if len(axes) <= len(results):
            return tuple(parts)
        is_tap = [isinstance(axis.stop, Const) for axis in axes]
        is_tap[-1] &= axes[-1].stop is not results[-1].stop
        return tuple(parts[n] for n in sorted(range(len(axes)), key=lambda n: not is_tap[n]))

    def form(self, index: Expr) -> Form | None:
        return form_of(index, self.fixed)


class _Cutter:
    """Of one equation."""

    def __init__(self, builder: _Builder, equation: Equation) -> None:
        self._builder, self._name = builder, equation.target.name
        self.axes = tuple(axis.var for axis in equation.axes)
        self._taps: tuple[Axis, ...] = ()
        self._done: dict[Expr, Expr] = {}
        all_taps = [axis for node in walk(equation.value) if isinstance(node, Reduce) for axis in node.axes]
        self._intervals = Intervals({**builder.assumed.known, **dict.fromkeys(self.axes, _FAR)}).within(all_taps)

    @recursive
    def cut(self, node: Expr) -> Expr:
        """The same value, from stages."""
        if node not in self._done:
            self._done[node] = self._cut(node)
        return self._done[node]

    def _cut(self, node: Expr) -> Expr:
        if found := guarded_read(node):
            read, zeroed, rest = found
            if read.tensor not in self._builder.producers:
                return build.select(self.cut(rest), self._from_memory(read, zeroed), build.const(0, node.dtype))
        match node:
            case Read(tensor) if tensor in self._builder.producers:
                return self._from_stage(node)
            case Read():
                return self._from_memory(node, ())
            case Reduce():
                return self._reduced(node)
        node = self._tidy(build.with_children(node, [self.cut(child) for child in children(node)]))
        match node:
            case Named(name) if name in self._builder.repeated and reads(node) and not alarms(node):
                return self._extracted(node.value, name)
            case Op("convert", (Read(source, indices),)) if node.dtype.is_float and source in self._builder.stages:
                return Read(self._converted(self._builder.stages[source], node.dtype).tensor, indices)
        return node

    def _tidy(self, node: Expr) -> Expr:
        """Drops what the assumed sizes and params make needless, and the promises that only real points keep."""
        match node:
            case Op("wrap_add" | "wrap_sub" | "wrap_mul" as name, args) if self._intervals.fits(node):
                return build.op(folding.PLAIN_FORM[name], *args)
            case Op("quotient" | "remainder" as name, args) if not isinstance(args[1], Const):
                return build.op(folding.PLAIN_FORM[name], *args)
            case Op("min" | "max" as name, args) if node.dtype.is_integer and node.dtype.bits < 32:
                return build.convert(build.op(name, *(self._tidy(build.int32(arg)) for arg in args)), node.dtype)
            case Op("convert" | "saturate" as name, (Op("convert", (value,)) as between,)) if (
                value.dtype.is_integer and between.dtype.is_integer and self._intervals.fits(between)
            ):
                return (build.convert if name == "convert" else build.saturate)(value, node.dtype)
        return node

    def _from_stage(self, read: Read) -> Expr:
        rules, indices = {}, list(read.indices)
        for dimension, (index, size) in enumerate(zip(read.indices, read.tensor.shape, strict=True)):
            if not self._builder.form(index):
                rule, indices[dimension] = without_edge(index, size)
                if not rule or not self._builder.form(indices[dimension]):
                    raise _UnstageableError
                rules[dimension] = rule
        producer = self._builder.producers[read.tensor]
        if alarms(producer.value):
            raise _UnstageableError
        stage = self._builder.computed(producer, rules)
        return build.convert(Read(stage.tensor, self._builder.arranged(producer, indices)), read.dtype)

    def _from_memory(self, read: Read, zeroed: Collection[int]) -> Expr:
        """A stage where its rows can be loaded whole. Otherwise the read stays where it is."""
        tensor, usual = read.tensor, self._builder.rules.get(read.tensor, {})
        rules: list[str | None] = []
        indices: list[Expr] = []
        for dimension, (index, size) in enumerate(zip(read.indices, tensor.shape, strict=True)):
            if dimension in zeroed:
                rule: str | None = "zero"
            elif self._builder.form(index):
                rule = usual.get(dimension)
            else:
                rule, index = without_edge(index, size)
            rules.append(rule)
            indices.append(index if self._builder.form(index) else self.cut(index))
        forms = [self._builder.form(index) for index in indices]

        def moves(form: Form | None) -> bool:
            return bool(form and not form.slopes.keys().isdisjoint(self.axes))

        channels = (build.integer(tensor.shape[-1]) or 0) if len(forms) > 1 and forms[-1] else 0
        is_pixel = 0 < channels <= MAX_CHANNELS
        has_rows = bool(forms) and (moves(forms[-1]) or (is_pixel and (moves(forms[-2]) or not forms[-2])))
        # Under the test of a loop's last turn, each weight would wait for the one before.
        is_weight = all(forms) and any(tap.var in variables(*indices) and not _has_terms(tap) for tap in self._taps)
        if (not is_weight and (tensor.values is not None or not has_rows)) or alarms(*indices):
            return self._element(tensor, rules, indices)

        free = [
            var for var in self._scope() if var in variables(*(i for i, f in zip(indices, forms, strict=True) if not f))
        ]
        key = tensor, tuple(rules), tuple(None if form else index for index, form in zip(indices, forms, strict=True))
        if key not in self._builder.made:
            own = {n: Var(_name_of(index)) for n, (index, form) in enumerate(zip(indices, forms, strict=True)) if form}
            at = [own.get(n, index) for n, index in enumerate(indices)]
            channels = channels if is_pixel and moves(forms[-2]) else 0
            outer = len(at) - (2 if channels else 1)
            source = self._safe_read(tensor, rules, at)
            width = (
                self._builder.program.points((Axis(Var("x"), ZERO, tensor.shape[outer]),))
                if has_rows and not tensor.values
                else 1
            )
            fetch = Fetch(
                source, bool(rules[outer]), channels, width, not all(forms), _presence(rules[:outer], at, tensor)
            )
            value = self._element(tensor, rules, at)
            self._builder.made[key] = self.stage(tensor.name, (*free, *own.values()), value, fetch=fetch)
        return Read(self._builder.made[key].tensor, (*free, *(i for i, f in zip(indices, forms, strict=True) if f)))

    def _safe_read(self, tensor: Tensor, rules: Sequence[str | None], indices: Sequence[Expr]) -> Read:
        builder = self._builder
        return Read(
            tensor,
            tuple(
                safe_index(rule, index, size, self._intervals, is_near=builder.folds_once and bool(builder.form(index)))
                for rule, index, size in zip(rules, indices, tensor.shape, strict=True)
            ),
        )

    def _element(self, tensor: Tensor, rules: Sequence[str | None], indices: Sequence[Expr]) -> Expr:
        present = _presence(rules, [assumptions.within_reach(index, self._intervals) for index in indices], tensor)
        read = self._safe_read(tensor, rules, indices)
        return read if present is build.TRUE else Op("zero_unless", (read, present), read.dtype)

    def _converted(self, source: Stage, dtype: DType) -> Stage:
        if (source, dtype) not in self._builder.made:
            value = build.convert(Read(source.tensor, source.axes), dtype)
            self._builder.made[source, dtype] = self.stage(f"{source.tensor.name}_{dtype}", source.axes, value)
        return self._builder.made[source, dtype]

    def _reduced(self, reduction: Reduce) -> Expr:
        around, self._taps = self._taps, self._taps + reduction.axes
        term, tap = self._shared(self.cut(reduction.term), {}), reduction.axes[0]
        if found := keyed(Reduce(reduction.fold, reduction.axes, term), self._builder.stages, self._intervals):
            self._taps = around
            return found.position(self._extracted(found.least, f"{self._name}_key"))
        count = build.integer(build.sub(tap.stop, tap.start)) or 0
        is_box = (
            len(reduction.axes) == 1
            and count in _HALVED_TAPS
            and isinstance(tap.start, Const)
            and self._is_plain_window(term, tap.var)
        )
        total = self._by_halves(reduction.fold, term, tap, count) if is_box else None
        self._taps = around
        return total or self._extracted(
            Reduce(reduction.fold, reduction.axes, term), f"{self._name}_{reduction.fold.value}"
        )

    def _is_plain_window(self, term: Expr, tap: Var) -> bool:
        slides = (slide(term, axis, tap) for axis in self._scope() if axis is not tap)
        return not alarms(term) and any(each and each.stride == 1 == abs(each.dilation) for each in slides)

    def _by_halves(self, fold: Fold, term: Expr, tap: Axis, count: int) -> Expr:
        """Joins each term with the one half a window on. Neighbours share such pairs, and no term is taken back."""

        def join(*terms: Expr) -> Expr:
            return functools.reduce(lambda total, each: self._tidy(build.combine(fold, total, each)), terms)

        def at(place: Expr) -> Expr:
            return build.substitute(term, {tap.var: place})

        if count < _HALVED_TAPS.start:
            return join(*(at(build.add(tap.start, step)) for step in range(count)))
        pairs = self._extracted(join(term, at(build.add(tap.var, count // 2))), f"{self._name}_pairs", is_private=True)
        return join(self._by_halves(fold, pairs, tap, count // 2), *[at(build.add(tap.start, count - 1))] * (count % 2))

    @recursive
    def _shared(self, node: Expr, done: dict[Expr, Expr]) -> Expr:
        """The largest parts of a term that slide with the window become stages."""
        if node not in done:
            is_free = isinstance(node, Op) and node.name == "convert" and not node.dtype.is_float
            if isinstance(node, Read) or not reads(node):
                return node
            slides = any(
                slide(node, axis, tap.var) for tap in self._taps for axis in self._scope() if axis is not tap.var
            )
            if slides and not is_free and not alarms(node):
                done[node] = self._extracted(node, node.name if isinstance(node, Named) else f"{self._name}_term")
            else:
                done[node] = build.with_children(node, [self._shared(child, done) for child in children(node)])
        return done[node]

    def _scope(self) -> list[Var]:
        """Taps come first, so that a stage's last axis is still the one along memory."""
        return [*(tap.var for tap in self._taps), *self.axes]

    def _extracted(self, value: Expr, name: str, *, is_private: bool = False) -> Expr:
        """A read of a stage that has this value, over as few axes as it has different values."""
        dtype, used = value.dtype, variables(value)
        places: dict[Var, Expr] = {var: var for var in self._scope() if var in used}
        for tap in (each.var for each in self._taps):
            for axis in reversed(list(places)):
                if tap in places and axis is not tap and (found := slide(value, axis, tap)):
                    places[axis] = build.substitute(found.place, {axis: places[axis], tap: places.pop(tap)})
                    value = found.at(value, axis)
        stand_ins = self._builder.places
        stand_ins += (Var("place") for _ in range(len(places) - len(stand_ins)))
        key = len(places), build.substitute(value, dict(zip(places, stand_ins, strict=False)))
        if key not in self._builder.made:
            # A merged axis goes further than the one that it's named for.
            axes = {var: Var(var.name) for var in places}
            value = build.substitute(value, dict(axes.items()))
            self._builder.made[key] = self.stage(name, tuple(axes.values()), value, is_private=is_private)
        return build.convert(Read(self._builder.made[key].tensor, tuple(places.values())), dtype)

    def stage(self, name: str, axes: tuple[Var, ...], value: Expr, **more: object) -> Stage:
        """Integers are held in 32 bits where they fit."""
        known = Intervals({**self._intervals.known, **dict.fromkeys(axes, _FAR)})
        limits = known.of(value) if value.dtype.is_integer else None
        if limits and DType.INT32.holds(*limits) and "fetch" not in more:
            if isinstance(value, Reduce):
                narrow = self._tidy(build.int32(value.term))
                value = (
                    Reduce(value.fold, value.axes, narrow)
                    if value.dtype is DType.INT64 or all(map(_has_terms, value.axes))
                    else value
                )
            elif value.dtype is DType.INT64 or (
                isinstance(value, Op) and value.name == "convert" and value.args[0].dtype is DType.INT32
            ):
                value = self._tidy(build.int32(value))
        stages = self._builder.stages
        if isinstance(value, Read) and value.tensor in stages and value.indices == axes and not any(more.values()):
            return stages[value.tensor]
        uses = {
            read: Use(stages[read.tensor], tuple(map(self._form_of, read.indices)))
            for read in reads(value)
            if read.tensor in stages
        }
        stage = replace(Stage(Tensor(name, value.dtype, (), limits=limits), axes, value, uses), **more)  # type: ignore[arg-type]
        stages[stage.tensor] = stage
        return stage

    def _form_of(self, index: Expr) -> Form:
        if (form := self._builder.form(index)) is None:
            raise _UnstageableError
        return form


def _presence(rules: Sequence[str | None], indices: Sequence[Expr], tensor: Tensor) -> Expr:
    tests = (
        in_range(index, size) for rule, index, size in zip(rules, indices, tensor.shape, strict=False) if rule == "zero"
    )
    return build.all_of(*(part for test in tests for part in conjuncts(test)))


def _has_terms(tap: Axis) -> bool:
    return (build.integer(build.sub(tap.stop, tap.start)) or 0) > 0


def _name_of(index: Expr) -> str:
    return next((node.name for node in walk(index) if isinstance(node, Var)), "at")
