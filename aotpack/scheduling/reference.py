"""The `cpu` device: each statement as written, in plain loops, with floats summed in float64."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from aotpack.dtypes import DType
from aotpack.ir import build
from aotpack.ir.expr import Expr, Fold, Read, Reduce, Tensor
from aotpack.ir.program import Stage, Write
from aotpack.scheduling.block import Block
from aotpack.scheduling.grid import store


def with_wide_sums(stage: Stage) -> Iterator[Stage]:
    def widen(node: Expr) -> Expr:
        if isinstance(node, Reduce) and node.fold is Fold.SUM and node.dtype is DType.FLOAT32:
            return build.convert(Reduce(Fold.SUM, node.axes, build.convert(node.term, DType.FLOAT64)), node.dtype)
        return node

    target = stage.target
    if stage.write is Write.SCATTER_ADD and target.dtype is DType.FLOAT32:
        wide = Tensor(f"{target.name}_wide", DType.FLOAT64, target.shape)
        yield replace(stage, target=wide, value=build.convert(stage.value, wide.dtype))
        copy = Stage.filling(target, stage.text)
        yield replace(copy, value=build.convert(Read(wide, copy.indices), target.dtype))
    else:
        yield replace(stage, value=build.rewrite(stage.value, widen))


def write_loops(block: Block, stages: Sequence[Stage]) -> int:
    with block.loops(stages[0].axes) as point:
        store(point, stages[0])
    return 1
