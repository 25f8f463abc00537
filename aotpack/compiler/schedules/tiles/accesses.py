"""A read of memory with its edge rules taken out of its indices, so that it can be made safely at any point."""

from collections.abc import Iterator
from dataclasses import dataclass

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Expr, Op, Read, Tensor
from aotpack.compiler.ir.facts import conjuncts
from aotpack.compiler.ir.intervals import Intervals
from aotpack.compiler.ir.simplify import in_range
from aotpack.compiler.schedules.tiles.assumptions import within_reach
from aotpack.compiler.schedules.tiles.edges import FOLDING
from aotpack.compiler.schedules.tiles.forms import with_edge


@dataclass(frozen=True)
class Edge:
    rule: str | None
    # Whether the plan has tested that the index is at most a whole dimension outside. It then needs no division.
    is_near: bool = False

    def safe_index(self, index: Expr, size: Expr, intervals: Intervals) -> Expr:
        low, high = intervals.of(index)
        if low >= 0 and high < (build.integer(size) or 0):
            return index
        if self.rule not in FOLDING:
            return with_edge(None, within_reach(index, intervals), size)
        if not self.is_near:
            return build.op("wrapped" if self.rule == "wrap" else self.rule, index, size)
        if self.rule == "wrap":
            beyond = build.select(build.less(index, size), index, build.sub(index, size))
            return with_edge(None, build.select(build.less(index, 0), build.add(index, size), beyond), size)
        repeats = int(self.rule == "symmetric")
        inward = build.maximum(index, build.sub(-repeats, index))
        return build.maximum(build.minimum(inward, build.sub(build.sub(build.mul(2, size), 2 - repeats), inward)), 0)


@dataclass(frozen=True)
class Access:
    tensor: Tensor
    edges: tuple[Edge, ...]
    indices: tuple[Expr, ...]

    def safe_read(self, intervals: Intervals) -> Read:
        return Read(self.tensor, tuple(edge.safe_index(at, size, intervals) for edge, at, size in self._dimensions()))

    def element(self, intervals: Intervals) -> Expr:
        near = Access(self.tensor, self.edges, tuple(within_reach(index, intervals) for index in self.indices))
        read, present = self.safe_read(intervals), near.is_present(len(self.indices))
        wide = build.int32(read) if read.dtype.is_integer and read.dtype.bits < 32 else read
        return (
            read if present is build.TRUE else build.convert(Op("zero_unless", (wide, present), wide.dtype), read.dtype)
        )

    def is_present(self, dimensions: int) -> Expr:
        """Whether it is inside those of the first dimensions that are zeros outside."""
        tests = (in_range(at, size) for edge, at, size in [*self._dimensions()][:dimensions] if edge.rule == "zero")
        return build.all_of(*(part for test in tests for part in conjuncts(test)))

    def _dimensions(self) -> Iterator[tuple[Edge, Expr, Expr]]:
        return zip(self.edges, self.indices, self.tensor.shape, strict=True)
