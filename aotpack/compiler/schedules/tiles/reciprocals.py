"""Divides by multiplying, on the way to an `exp`, which is a few bits out anyway."""

from collections import Counter
from collections.abc import Collection, Sequence

from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Const, Expr, Named, Op, Var, children, reads, walk
from aotpack.compiler.ir.program import Equation, Program, text_of
from aotpack.compiler.rewrites.products import MODERATE, times_parts
from aotpack.interface.dtypes import DType

_PLAIN = ("add", "sub", "mul", "neg", "fma")


def steady_divisions(equations: Sequence[Equation], program: Program) -> list[Op]:
    """Those by what is the same for the whole call.

    Every read of an element must give the same bits. So a division stays as it is in an inlined element that another
    kernel computes too, or that has a reader besides the `exp`.
    """
    ours, fixed = set(text_of(equations)), {*program.sizes, *program.params}
    uses = [(each, read.tensor.name) for each in program.equations for read in reads(*each.expressions)]
    counts = Counter(name for _, name in uses)
    elsewhere = {name for reader, name in uses if not ours.issuperset(reader.text)}

    def on_the_way(node: Expr) -> Sequence[Expr]:
        goes_on = counts[node.name] < 2 if isinstance(node, Named) else isinstance(node, Op) and node.name in _PLAIN
        return children(node) if goes_on else ()

    nodes = list(walk(*(each.value for each in equations)))
    pinned = set(walk(*(node for node in nodes if isinstance(node, Named) and node.name in elsewhere)))
    powers = (node.args[0] for node in nodes if isinstance(node, Op) and node.name in ("exp", "exp2"))
    return [
        node
        for node in walk(*powers, enter=on_the_way)
        if isinstance(node, Op) and node.name == "div" and node.dtype is DType.FLOAT32 and node not in pinned
        if reads(node.args[0]) and _is_for_the_host(node.args[1], fixed)
    ]


def has_moderate_divisor(division: Op) -> Expr:
    size, (low, high) = build.op("abs", division.args[1]), (build.const(end, division.dtype) for end in MODERATE)
    return build.all_of(build.less(low, size), build.less(size, high))


def by_reciprocal(division: Op) -> Expr:
    value, divisor = division.args
    high = build.op("div", build.const(1 - 2.0**-22, value.dtype), divisor)
    low = build.mul(build.op("fma", build.op("neg", divisor), high, build.const(1, value.dtype)), high)
    return times_parts(value, high, low)


def _is_for_the_host(value: Expr, fixed: Collection[Var]) -> bool:
    names = (*_PLAIN, "convert", "div")
    return all(
        node in fixed or isinstance(node, Const) or (isinstance(node, Op) and node.name in names)
        for node in walk(value)
    )
