"""A thread's results wait in registers, packed, and are stored last. So its arithmetic has no branch in it."""

import math
from collections.abc import Sequence

from aotpack.compiler.ir import build
from aotpack.compiler.ir.build import int32
from aotpack.compiler.ir.expr import Expr, Read, Tensor, Var
from aotpack.compiler.ir.loops import Construct, Invoke, Template
from aotpack.compiler.lowering.block import Block
from aotpack.compiler.schedules.tiles.forms import ZERO
from aotpack.compiler.schedules.tiles.rows import WORD, result_row_axes
from aotpack.compiler.schedules.tiles.stages import Graph
from aotpack.compiler.schedules.tiles.unrolling import named, points, position, rolled
from aotpack.compiler.schedules.tiles.writing import TaskWriter


class Results:
    def __init__(self, graph: Graph, writer: TaskWriter, ends: Sequence[Expr]) -> None:
        self._graph, self._writer, self._ends = graph, writer, ends
        self._axes, self._spans = [axis.var for axis in graph.axes], writer.task.spans
        self._outer = len(self._axes) - result_row_axes(writer.task.tile)
        self._width = math.prod(span.count for span in self._spans[self._outer :])
        self._windows = {tensor: Var(f"{tensor.name}_tile") for tensor in graph.results}

    def declare(self, block: Block) -> None:
        rows = math.prod(span.count for span in self._spans[: self._outer])
        for tensor, window in self._windows.items():
            block.emit(
                Construct(window, Template("Window", (tensor.dtype, rows, self._width))), Invoke(window, "clear")
            )

    def keep(self, block: Block, step: Expr | None) -> None:
        task, outer = self._writer.task, self._outer
        given = {self._axes[task.sweep]: step} if step and task.sweep is not None else {}
        with points(block, self._axes, self._spans, given) as (each, point):
            at = [point[axis] for axis in self._axes]
            place = position(self._spans[:outer], at[:outer]), position(self._spans[outer:], at[outer:])
            for tensor, stage in self._graph.results.items():
                region = next(region for region in task.results if region.stage is stage)
                value = build.convert(self._writer.element(region, at), tensor.dtype)
                each.emit(
                    Invoke(
                        self._windows[tensor],
                        "set",
                        (*(int32(each.evaluate(part)) for part in place), each.evaluate(value)),
                    )
                )

    def store(self, block: Block) -> None:
        block.emit(*(Invoke(window, "finish") for window in self._windows.values()))
        outer, spans = self._outer, self._spans
        first, pixel = self._writer.coordinate(spans[outer], ZERO), self._width // spans[outer].count
        count = (
            build.minimum(build.sub(self._ends[outer], first), spans[outer].count)
            if spans[outer].base and spans[outer].count > 1
            else build.const(spans[outer].count)
        )
        count = named(block, "columns", count)
        for tensor in self._windows:
            fits = build.equal(count, spans[outer].count)
            if outer < len(spans) - 1:
                fits = build.all_of(fits, build.equal(block.memory.layout(tensor).strides[-2], pixel))
            whole, part = block.nested(), block.nested()
            self._each_row(whole, tensor, "store", [first, *[ZERO] * (len(spans) - outer - 1)])
            with rolled(part, "column", ZERO, build.mul(count, pixel), 1) as (turn, column):
                place = [build.add(first, build.quotient(column, pixel)), build.remainder(column, pixel)]
                self._each_row(turn, tensor, "pop_front", place[: len(spans) - outer])
            if self._width == 1:
                self._each_row(block, tensor, "pop_front", [first, *[ZERO] * (len(spans) - outer - 1)])
            else:
                block.branch(
                    block.evaluate(fits) if self._width * tensor.dtype.size % WORD == 0 else build.FALSE, whole, part
                )

    def _each_row(self, block: Block, tensor: Tensor, method: str, in_row: Sequence[Expr]) -> None:
        spans = self._spans[: self._outer]
        with points(block, self._axes[: self._outer], spans, {}) as (row, point):
            place = [*map(self._writer.coordinate, spans, point.values())]
            inside = (
                build.less(at, end)
                for at, end, span in zip(place, self._ends, spans, strict=False)
                if span.base and span.count > 1
            )
            with row.when(row.evaluate(build.all_of(*inside))) as wanted:
                number = int32(wanted.evaluate(position(spans, [*point.values()])))
                wanted.emit(
                    Invoke(
                        self._windows[tensor],
                        method,
                        (number, wanted.evaluate(Read(tensor, (*place, *in_row)))),
                        writes=True,
                    )
                )
