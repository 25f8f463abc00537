"""Gives each annotated kernel a function, whose plan launches it as the annotation says."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from aotpack.compiler.language import document
from aotpack.compiler.language.check import check
from aotpack.compiler.language.document import Items
from aotpack.compiler.language.source import SpecError, Text
from aotpack.compiler.language.spec import entries
from aotpack.handwritten.annotations import Annotation
from aotpack.handwritten.binding import RESIDENT, Binder, ConstantLookup
from aotpack.handwritten.host_section import Launched, host_section
from aotpack.interface.signature import Signature, Variant
from aotpack.text.quoting import c_string, comment_text

_BLOCKS = {1: "256", 2: "32, 8", 3: "32, 4, 2"}  # by the number of axes, where none is given
_ONLY_ON_A_GPU = "GridCall::require_gpu(call);"


def host_source(annotations: Sequence[Annotation], constant_in: ConstantLookup) -> tuple[str, tuple[Signature, ...]]:
    def launched(annotation: Annotation) -> Launched:
        def plan(signature: Signature, variant: Variant) -> Iterator[str]:
            return _plan(Binder(annotation, signature, variant, constant_in))

        function = Launched(check(annotation.spec), plan)
        return function if annotation.has_reference else replace(function, checks=[_ONLY_ON_A_GPU], cpu=())

    return host_section(list(map(launched, annotations)), "the annotated kernels")


def _plan(binder: Binder) -> Iterator[str]:
    annotation, launch = binder.annotation, binder.annotation.launch
    if ("threads" in launch) == ("grid" in launch):
        hint = "`threads: [W, H]` gives a thread to each point, and `grid: [X, Y]` counts blocks"
        raise SpecError(annotation.span, "an annotation needs either 'threads' or 'grid'", hint)
    if "grid" in launch and "block" not in launch:
        raise SpecError(launch["grid"].span, "'grid' counts blocks, so it needs 'block'", "add `block: 256`")
    resident = {RESIDENT: "kernel.resident_blocks()"}
    counts = [binder.whole_number(node, resident) for node in _axes(launch.get("grid") or launch["threads"])]
    block = ", ".join(map(binder.whole_number, _axes(launch["block"]))) if "block" in launch else _BLOCKS[len(counts)]
    shared = binder.whole_number(launch["shared"]) if "shared" in launch else "0"
    kernel, arguments = binder.kernel_and_arguments()
    initial = list(_initial(binder))
    _require_outputs_passed(binder, arguments)

    symbol = f"{{{c_string(kernel.name)}, {c_string(kernel.symbol)}}}"
    yield f"GridCall kernel(call, {symbol}, {{{block}}}, {shared}, {_truth(launch.get('cooperative'))});"
    grid = f"{{{', '.join(counts)}}}"
    yield f"const aotpack::Extents grid = {grid if 'grid' in launch else f'kernel.grid_for({grid})'};"
    for index, (parameter, argument) in enumerate(zip(kernel.parameters, arguments, strict=True)):
        yield f"// {comment_text(parameter.name)}"
        yield f"const auto argument{index} = {argument};"
    yield from initial
    yield f"kernel.launch({', '.join(['grid', *(f'argument{index}' for index in range(len(arguments)))])});"


def _axes(node: document.Node) -> tuple[document.Node, ...]:
    axes = node.items if isinstance(node, Items) else (node,)
    if len(axes) not in _BLOCKS:
        raise SpecError(node.span, f"a launch has 1 to 3 axes, and this has {len(axes)}", "write [X], or [X, Y, Z]")
    return axes


def _truth(node: document.Node | None) -> str:
    word = "false" if node is None else node.value.strip().lower() if isinstance(node, Text) else ""
    if node and word not in ("true", "false"):
        raise SpecError(node.span, "expected true or false here")
    return word


def _initial(binder: Binder) -> Iterator[str]:
    inputs, outputs = (
        {each.name: each for each in side} for side in (binder.signature.inputs, binder.signature.outputs)
    )
    stated = list(entries(binder.annotation.launch.get("initial")))
    # What the kernel skips, such as a border, would otherwise hold bytes of an earlier call.
    unstated = [name for name in outputs if all(name != key.name for key, _ in stated)]
    yield from (f"kernel.zero({binder.tensors[name]});" for name in unstated)
    for name, node in stated:
        if name.name not in outputs:
            raise SpecError(name.span, f"'{name.name}' is not an output", f"the outputs are {', '.join(outputs)}")
        source, index = node.value.strip() if isinstance(node, Text) else "", binder.tensors[name.name]
        if re.fullmatch(r"0(\.0*)?", source):
            yield f"kernel.zero({index});"
        elif source not in inputs:
            if source != "any":
                hint = "or as `any`, where the kernel writes all of it"
                raise SpecError(node.span, "an output starts as 0, or as a copy of an input", hint)
        elif (inputs[source].shape, binder.dtype_of(source)) != (outputs[name.name].shape, binder.dtype_of(name.name)):
            raise SpecError(node.span, f"'{name.name}' can't start as '{source}', which has another type or shape")
        else:
            yield f"kernel.copy({index}, {binder.tensors[source]});"


def _require_outputs_passed(binder: Binder, arguments: Sequence[str]) -> None:
    for output in binder.annotation.spec.outputs:
        if not any(binder.address_of(output.name.name) in argument for argument in arguments):
            message = f"the kernel isn't given the output '{output.name.name}', so nothing would write it"
            raise SpecError(output.name.span, message, f"add `arguments: {{PARAMETER: {output.name.name}}}`")
