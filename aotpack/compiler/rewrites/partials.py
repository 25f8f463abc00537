"""Makes an equation of a reduction over one tap, with as few points as it has different values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Axis, Expr, Read, Reduce, Tensor, Var, always_evaluated, reads, variables
from aotpack.compiler.ir.program import Equation, Program
from aotpack.compiler.ir.simplify import extent, simplify
from aotpack.compiler.ir.sliding import Slide, slide


@dataclass(frozen=True)
class Partial:
    equation: Equation
    element: Read  # at the axes and taps of what it was taken from


@dataclass(frozen=True)
class _Dimension:
    var: Var
    index: Expr  # the reader's
    count: Expr


def partial_results(inner: Reduce, reader: Equation, taps: Sequence[Axis], program: Program) -> Partial:
    """`taps` are those that stay with the reader."""
    around, facts = [*reader.axes, *taps], program.facts
    shaper = _Shaper(inner, around, program)
    for tap in taps:
        for axis in reader.axes:
            shaper.merge_if_sliding(axis, tap)
    shaper.take_sole_indices()
    kept = shaper.keep_the_rest()
    # Taps come first, so that the last axis is still the one along memory.
    dimensions = [shaper.dimensions[axis.var] for axis in (*taps, *reader.axes) if axis.var in shaper.dimensions]

    # Only a call that has terms has had its indices checked, so in any other there are no points.
    runs, counts = all_run([axis for axis in around if axis not in kept], program), [each.count for each in dimensions]
    if counts:
        gate = next((n for n, count in enumerate(counts) if build.integer(count) is None), 0)
        counts[gate] = build.select(runs, counts[gate], build.const(0))
    axes = tuple(
        Axis(each.var, build.const(0), simplify(count, facts)) for each, count in zip(dimensions, counts, strict=True)
    )

    value, name = shaper.value, f"{reader.target.name}_{inner.axes[0].var.name}"
    limits = None if value.dtype.is_float else facts.intervals.within(axes).of(value)
    target, inside = Tensor(name, value.dtype, tuple(axis.stop for axis in axes), limits=limits), facts.within(around)
    equation = Equation(target, axes, tuple(axis.var for axis in axes), build.with_new_axes(value), reader.text)
    return Partial(equation, Read(target, tuple(simplify(each.index, inside) for each in dimensions)))


def all_run(axes: Sequence[Axis], program: Program) -> Expr:
    return simplify(build.all_of(*(build.less(axis.start, axis.stop) for axis in axes)), program.facts)


class _Shaper:
    """Moves a value from the axes around it to dimensions of its own."""

    def __init__(self, value: Expr, around: Sequence[Axis], program: Program) -> None:
        self.value, self._program = value, program
        self.dimensions: dict[Var, _Dimension] = {}  # by the axis whose place each takes
        self._left = list(around)

    def merge_if_sliding(self, axis: Axis, tap: Axis) -> None:
        """As `y + i` stands for both."""
        if axis in self._left and tap in self._left and (found := slide(self.value, axis.var, tap.var)):
            var, (low, count) = Var(axis.var.name), _span(found, axis, tap)
            self.dimensions[axis.var] = _Dimension(var, build.sub(found.place, low), count)
            self.value = found.at(self.value, build.add(var, low))
            self._left = [each for each in self._left if each not in (axis, tap)]

    def take_sole_indices(self) -> None:
        """As a resize's source row stands for the axes that choose it, where there are fewer of those rows."""
        points = self._program.points
        for index, size in _sole_indices(self.value):
            if used := tuple(axis for axis in self._left if axis.var in variables(index)):
                place = Axis(Var(used[0].var.name), build.const(0), size)
                rest = _with_index(self.value, index, place.var)
                if points((place,)) < points(used) and variables(rest).isdisjoint(axis.var for axis in used):
                    # An empty tensor reads as zeros, and a term of zeros needn't be one.
                    self.dimensions[used[0].var] = _Dimension(
                        place.var, build.maximum(index, 0), build.maximum(size, 1)
                    )
                    self.value = rest

    def keep_the_rest(self) -> list[Axis]:
        kept = [axis for axis in self._left if axis.var in variables(self.value)]
        for axis in kept:
            var = Var(axis.var.name)
            self.dimensions[axis.var] = _Dimension(
                var, build.sub(axis.var, axis.start), extent(axis, self._program.facts)
            )
            self.value = build.substitute(self.value, {axis.var: build.add(var, axis.start)})
        return kept


def _span(found: Slide, axis: Axis, tap: Axis) -> tuple[Expr, Expr]:
    """The least value of the sum, and how many there are from it to the greatest."""
    ends = [build.mul(found.dilation, end) for end in (tap.start, build.sub(tap.stop, 1))]
    low, high = ends if found.dilation > 0 else ends[::-1]
    return low, build.add(build.sub(build.add(build.mul(found.stride, build.sub(axis.stop, 1)), high), low), 1)


def _sole_indices(value: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Indices that are computed, always in range, and free of the reduction's own tap; each with its dimension."""
    assert isinstance(value, Reduce)
    filled: dict[Expr, Expr] = {build.less(0, size): build.TRUE for read in reads(value) for size in read.tensor.shape}
    certain = [node for node in always_evaluated(build.substitute(value.term, filled)) if isinstance(node, Read)]
    for index, size in dict.fromkeys(
        pair for read in certain for pair in zip(read.indices, read.tensor.shape, strict=True)
    ):
        sizes = {
            size
            for read in reads(value)
            for at, size in zip(read.indices, read.tensor.shape, strict=True)
            if at is index
        }
        if not isinstance(index, Var) and value.axes[0].var not in variables(index) and sizes == {size}:
            yield index, size


def _with_index(value: Expr, old: Expr, new: Expr) -> Expr:
    """Only where it is a whole index."""

    def replaced(node: Expr) -> Expr:
        return (
            Read(node.tensor, tuple(new if index is old else index for index in node.indices))
            if isinstance(node, Read)
            else node
        )

    return build.rewrite(value, replaced)
