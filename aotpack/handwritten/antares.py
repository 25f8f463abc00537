"""Gives a kernel file that Antares saved a function, as an annotation would: it launches all the kernels in order."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from aotpack.compiler.antares.declarations import Array
from aotpack.compiler.antares.kernel_files import KernelFile, Launch, read_kernel_file
from aotpack.compiler.antares.translate import translate
from aotpack.compiler.codegen.literals import literal
from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Tensor
from aotpack.compiler.ir.function import Function
from aotpack.compiler.ir.program import Equation, Program, Write
from aotpack.compiler.language.source import SpecError
from aotpack.compiler.language.spec import identifier
from aotpack.errors import Error, did_you_mean
from aotpack.handwritten.host_section import Launched, host_section
from aotpack.interface.kernels import Field, Kernel, Pointer, Scalar
from aotpack.interface.signature import Signature
from aotpack.text.quoting import c_string


def host_source(data: bytes, path: Path, kernels: Sequence[Kernel]) -> tuple[str, tuple[Signature, ...]]:
    """The `cpu` device, which is --check's reference, comes from the file's COMPUTE_V1."""
    file, name = read_kernel_file(data, path), identifier(path.stem)
    try:
        program, cpu = _reference(file, name), None
    except Error as error:
        refusal = f"{name} has no code for the cpu, which is also --check's reference: {error.message}"
        program, cpu = _without_meaning(file, name), [f"call.refuse({c_string(refusal)});"]
    # Antares' evaluator starts every output as zeros, and only a scatter or an atomic needs that.
    may_skip_elements = cpu is not None or any(equation.write is not Write.DEFINE for equation in program.equations)
    needs_zeros = may_skip_elements or any(launch.has_atomics for launch in file.launches)
    function = Launched(Function((program,), from_antares=True), lambda *_: _plan(file, kernels, needs_zeros), cpu=cpu)
    return host_section([function], "the kernels that Antares saved")


def _reference(file: KernelFile, name: str) -> Program:
    if file.program is None:
        raise Error("the file has no `// COMPUTE_V1:` line")
    try:
        program = translate(file.program, name, frozen=True)
    except SpecError as error:
        raise Error(f"in its COMPUTE_V1, {error.message}") from None
    for tensors, arrays in ((program.inputs, file.inputs), (program.outputs, file.outputs)):
        if [(t.name, t.dtype, t.shape) for t in tensors] != [(t.name, t.dtype, t.shape) for t in map(_tensor, arrays)]:
            raise Error("its COMPUTE_V1 has other tensors than its GLOBALS")
    return program


def _without_meaning(file: KernelFile, name: str) -> Program:
    inputs, outputs = tuple(map(_tensor, file.inputs)), tuple(map(_tensor, file.outputs))
    equations = tuple(Equation.filling(output, (output.name,)) for output in outputs)
    return Program(name, (), (), {}, (), {}, inputs, outputs, equations, (), ())


def _tensor(array: Array) -> Tensor:
    assert array.declared_type
    return Tensor(array.name, array.declared_type, tuple(build.const(extent.value) for extent in array.shape))


def _plan(file: KernelFile, kernels: Sequence[Kernel], needs_zeros: bool) -> Iterator[str]:
    arguments = file.inputs + file.outputs
    pointers = {array: f"tensor{index}" for index, array in enumerate(arguments + file.scratch)}
    for index, (array, pointer) in enumerate(pointers.items()):
        size = math.prod(extent.value for extent in array.shape) * _tensor(array).dtype.size
        memory = f"tensor<void>({index})" if index < len(arguments) else f"scratch<char>({size})"
        yield f"[[maybe_unused]] void* const {pointer} = call.{memory};  // {array.name}"
    for number, launch in enumerate(file.launches):
        kernel = _kernel_of(launch, kernels)
        block, grid = (f"{{{', '.join(map(str, extents))}}}" for extents in (launch.block, launch.grid))
        yield f"GridCall kernel{number}(call, {{{c_string(kernel.name)}, {c_string(kernel.symbol)}}}, {block});"
        if number == 0 and needs_zeros:
            yield from (f"kernel0.zero({index});" for index in range(len(file.inputs), len(arguments)))
        values = (_value(parameter, file, launch) for parameter in kernel.parameters[len(launch.arguments) :])
        yield f"kernel{number}.launch({', '.join([grid, *(pointers[array] for array in launch.arguments), *values])});"


def _kernel_of(launch: Launch, kernels: Sequence[Kernel]) -> Kernel:
    names = [kernel.name for kernel in kernels]
    if launch.kernel not in names:
        hint = did_you_mean(launch.kernel, names) or f"the file's kernels are: {', '.join(names) or 'none'}"
        raise SpecError(launch.span, f"there is no kernel '{launch.kernel}'", hint)
    kernel = kernels[names.index(launch.kernel)]
    taken = [isinstance(parameter.type, Pointer) for parameter in kernel.parameters]
    if sum(taken) != len(launch.arguments) or not all(taken[: len(launch.arguments)]):
        message = f"this line lists {len(launch.arguments)} tensors, and {kernel.name} takes {sum(taken)} pointers"
        raise SpecError(launch.span, message, "the kernel takes one pointer for each, in order, before anything else")
    return kernel


def _value(parameter: Field, file: KernelFile, launch: Launch) -> str:
    if not isinstance(parameter.type, Scalar) or parameter.name not in file.values:
        hint = f"give a number, on a line such as `// VAMAP: {parameter.name}:64`"
        raise SpecError(launch.span, f"{launch.kernel} also takes '{parameter.name}', which has no value", hint)
    dtype = parameter.type.dtype
    return literal(build.const(file.values[parameter.name], dtype).value, dtype)
