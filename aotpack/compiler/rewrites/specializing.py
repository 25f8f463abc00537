"""A program for just the calls whose short rows have their typical length, as a picture's 3 channels do.

With that length a constant, a pixel is loaded whole, and a filter's taps are unrolled.
"""

import functools
from dataclasses import replace

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Axis, Expr, Read, Tensor, Var
from aotpack.compiler.ir.program import Equation, Program
from aotpack.compiler.ir.simplify import simplify

_SHORT, _LARGE = 16, 1 << 16


def short_sizes(program: Program) -> dict[Var, int]:
    tensors = [tensor for tensor in program.inputs + program.outputs if tensor.shape]
    batches = [tensor.shape[0] for tensor in tensors if program.elements(tensor) > _LARGE]
    rows = (tensor.shape[-1] for tensor in tensors if batches and tensor.shape[-1] not in batches)
    typical = {size: program.typical_sizes.get(size, 0) for size in rows if isinstance(size, Var)}
    return {size: length for size, length in typical.items() if 1 < length <= _SHORT}


@functools.lru_cache(maxsize=16)
def specialized(program: Program) -> Program:
    given: dict[Expr, Expr] = {size: build.const(length) for size, length in short_sizes(program).items()}
    tensors: dict[Tensor, Tensor] = {}

    def tensor_of(old: Tensor) -> Tensor:
        if old not in tensors:
            tensors[old] = new = replace(old, shape=tuple(map(length_of, old.shape)))
            tensors[new] = new  # a read is met again where a choice around it falls away
        return tensors[old]

    def length_of(size: Expr) -> Expr:
        return simplify(build.substitute(size, given), program.facts)

    def moved(node: Expr) -> Expr:
        return Read(tensor_of(node.tensor), node.indices) if isinstance(node, Read) else node

    def equation_of(old: Equation) -> Equation:
        axes = tuple(Axis(axis.var, length_of(axis.start), length_of(axis.stop)) for axis in old.axes)
        guard, *indices, value = (build.rewrite(root, moved, given) for root in old.expressions)
        return replace(old, target=tensor_of(old.target), axes=axes, indices=tuple(indices), value=value, guard=guard)

    inputs, outputs = (tuple(map(tensor_of, each)) for each in (program.inputs, program.outputs))
    return replace(program, inputs=inputs, outputs=outputs, equations=tuple(map(equation_of, program.equations)))
