"""How an equation walks through memory: which reads can be packed, and which axes can be merged."""

from collections.abc import Mapping, Sequence

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import (
    Aligned,
    Axis,
    Buffer,
    Const,
    Expr,
    Load,
    Read,
    Reduce,
    Tensor,
    Var,
    always_evaluated,
    reads,
    variables,
    walk,
)
from aotpack.compiler.ir.facts import Facts
from aotpack.compiler.ir.loops import Assign, LoadPack
from aotpack.compiler.ir.simplify import in_range
from aotpack.compiler.ir.streams import direct_variables, streams
from aotpack.compiler.lowering.block import Block

Extents = dict[Var, Expr]


def packable_reads(expr: Expr, var: Var, facts: Facts) -> list[Read] | None:
    """The reads that run along `var`, if each of them can be fetched a pack at a time, ahead of the rest."""
    certain = set(always_evaluated(expr))
    inner = {axis.var for node in walk(expr) if isinstance(node, Reduce) for axis in node.axes}

    def is_safe_early(read: Read) -> bool:
        plain = all(isinstance(index, Var | Const) and index not in inner for index in read.indices)
        return read in certain or (
            plain and facts.proves(build.all_of(*map(in_range, read.indices, read.tensor.shape)))
        )

    along = [read for read in streams(expr) if var in direct_variables(*read.indices)]
    if all(r.indices[-1] is var and var not in variables(*r.indices[:-1]) and is_safe_early(r) for r in along):
        return along
    return None


def pack_lanes(accesses: Sequence[Read], pack_bytes: int) -> int:
    return max(pack_bytes // max(access.dtype.size for access in accesses), 1) if accesses else 1


def is_aligned(host: Block, accesses: Sequence[Read], lanes: int, extents: Extents) -> Expr:
    """Whether every row of these accesses starts on a whole pack."""
    conditions: list[Expr] = []
    for access in accesses:
        layout = host.memory.layout(access.tensor)
        conditions.append(Aligned(layout.buffer, lanes))
        for index, stride in zip(access.indices[:-1], layout.strides, strict=False):
            one_row = build.equal(extents[index], 1) if isinstance(index, Var) and index in extents else build.FALSE
            conditions.append(build.any_of(one_row, build.equal(build.remainder(stride, lanes), 0)))
    return build.all_of(*conditions)


def has_aligned_rows(host: Block, tensor: Tensor, lanes: int, dimensions: int) -> Expr:
    """Whether a step along any of its first dimensions leads to a whole pack."""
    layout = host.memory.layout(tensor)
    steps = (build.equal(build.remainder(stride, lanes), 0) for stride in layout.strides[:dimensions])
    return build.all_of(Aligned(layout.buffer, lanes), *steps)


def packed_stop(host: Block, accesses: Sequence[Read], lanes: int, extents: Extents, width: Expr) -> Expr:
    """A pack that starts before this is whole and aligned."""
    aligned = host.let("aligned", is_aligned(host, accesses, lanes, extents))
    return host.let("packed_stop", build.select(aligned, build.sub(width, lanes - 1), build.const(0)))


def load_packs(
    block: Block, accesses: Sequence[Read], first: Expr, lanes: int, *, once: bool = False, aligned: bool = True
) -> dict[Read, Buffer]:
    packs = {}
    for access in accesses:
        packs[access] = Buffer(f"{access.tensor.name}_pack", access.dtype)
        indices = [*map(block.evaluate, access.indices[:-1]), first]
        block.emit(LoadPack(packs[access], lanes, block.memory.element(access.tensor, indices), once, aligned))
    return packs


def lane_of(packs: Mapping[Read, Buffer], lane: Expr) -> dict[Expr, Expr]:
    return {access: Load(pack, lane) for access, pack in packs.items()}


def merge_axes(host: Block, axes: Sequence[Axis], extents: Extents, *roots: Expr) -> Extents:
    """Extents in which the last axis has taken in those before it, as far as the call's tensors have no padding.

    A merged axis stays, with extent 1, so one kernel serves both dense and padded tensors.
    """
    order = [axis.var for axis in axes]
    accesses = reads(*roots)
    depth = max(count for count in range(1, len(order) + 1) if count == 1 or _run_together(order[-count:], roots))
    if depth == 1:
        return extents
    merged = {var: host.variable(f"{var.name}_count", extents[var]) for var in order[-depth:]}
    last = merged[order[-1]]

    def absorb(block: Block, back: int) -> None:
        outer = merged[order[-back]]
        strides = [host.memory.layout(read.tensor).strides[-back] for read in accesses if order[-1] in read.indices]
        with block.when(build.all_of(*(build.equal(stride, last) for stride in strides))) as dense:
            dense.emit(Assign(last, build.mul(last, outer)), Assign(outer, build.const(1)))
            if back < depth:
                absorb(dense, back + 1)

    absorb(host, 2)
    return {**extents, **merged}


def _run_together(run: list[Var], roots: Sequence[Expr]) -> bool:
    """Whether these axes are only ever the last indices of a read, all of them, in order."""
    others = [*roots]
    for read in reads(*roots):
        others += read.indices[: -len(run)] if list(read.indices[-len(run) :]) == run else read.indices
    return direct_variables(*others).isdisjoint(run)
