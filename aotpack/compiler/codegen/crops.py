"""Tells a crop from a resize where their shapes are alike, as at [OH, OW]. Plugins see only the signature."""

from dataclasses import replace

from aotpack.compiler.ir.expr import Expr, Op, Read, Reduce, Var, reads, variables, walk
from aotpack.compiler.ir.program import Program
from aotpack.interface.formula import differs_by_a_margin, size_names
from aotpack.interface.signature import Signature
from aotpack.interface.video import Video

_SCALING = frozenset({"mul", "wrap_mul", "fma", "div", "floor_div", "trunc_div", "quotient"})
_SHIFTING = frozenset({"shift_left", "shift_right", "shl", "shr"})


def with_crop_noted(signature: Signature, program: Program) -> Signature:
    video = signature.video or Video()
    clips = [tensor for tensor in signature.inputs if tensor.is_picture]
    results = [tensor for tensor in signature.outputs if tensor.is_picture]
    if video.aspect or not clips or not results:
        return signature
    old, new = clips[0].sides, results[0].sides
    is_turn = list(map(size_names, new)) == list(map(size_names, old[::-1]))
    if is_turn or all(map(differs_by_a_margin, old, new)) or not _only_moves(program, clips[0].name):
        return signature
    return replace(signature, video=replace(video, aspect="keep"))


def _only_moves(program: Program, clip: str) -> bool:
    """Whether the clip, and all that is made of it, is read and written a pixel further on for each next pixel."""
    made = {clip}
    for equation in program.equations:
        uses = [read for read in reads(*equation.expressions) if read.tensor.name in made]
        if not uses:
            continue
        made.add(equation.target.name)
        axes = {axis.var for axis in equation.axes}
        summed = {axis.var for node in walk(equation.value) if isinstance(node, Reduce) for axis in node.axes}
        for indices in (equation.indices, *(read.indices for read in uses)):
            if any(_scales(index, axes) for index in indices):
                return False
            if any(variables(index) & summed and not variables(index) & axes for index in indices[-2:]):
                return False  # a sum over a whole side, as a resize by matrices is
    return True


def _scales(index: Expr, axes: set[Var]) -> bool:
    return any(
        (isinstance(node, Read) or (isinstance(node, Op) and node.name in _SCALING | _SHIFTING))
        and variables(node) & axes
        for node in walk(index)
    )
