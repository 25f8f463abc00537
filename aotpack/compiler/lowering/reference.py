"""The `cpu` device: each statement as written, in plain loops, with floats summed in float64."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Expr, Fold, Read, Reduce, Tensor
from aotpack.compiler.ir.program import Equation, Write
from aotpack.compiler.lowering.block import Block
from aotpack.compiler.lowering.grid import store
from aotpack.interface.dtypes import DType


def with_wide_sums(equation: Equation) -> Iterator[Equation]:
    def widen(node: Expr) -> Expr:
        if isinstance(node, Reduce) and node.fold is Fold.SUM and node.dtype is DType.FLOAT32:
            return build.convert(Reduce(Fold.SUM, node.axes, build.convert(node.term, DType.FLOAT64)), node.dtype)
        return node

    target = equation.target
    if equation.write is Write.SCATTER_ADD and target.dtype is DType.FLOAT32:
        wide = Tensor(f"{target.name}_wide", DType.FLOAT64, target.shape)
        yield replace(equation, target=wide, value=build.convert(equation.value, wide.dtype))
        copy = Equation.filling(target, equation.text)
        yield replace(copy, value=build.convert(Read(wide, copy.indices), target.dtype))
    else:
        yield replace(equation, value=build.rewrite(equation.value, widen))


def write_loops(block: Block, equations: Sequence[Equation]) -> int:
    with block.loops(equations[0].axes) as point:
        store(point, equations[0])
    return 1
