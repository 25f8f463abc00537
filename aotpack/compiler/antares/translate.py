"""From the text of COMPUTE_V1 to a program."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from aotpack.compiler.antares import terms
from aotpack.compiler.antares.envelope import read_envelope
from aotpack.compiler.antares.expressions import Expressions
from aotpack.compiler.antares.files import VARIABLE, is_program_file
from aotpack.compiler.antares.graph import Graph, Step, build_graph
from aotpack.compiler.antares.kernel_files import program_in
from aotpack.compiler.antares.scope import Scope
from aotpack.compiler.antares.statements import subscript
from aotpack.compiler.ir import build
from aotpack.compiler.ir.expr import Axis, Read, Tensor, Var
from aotpack.compiler.ir.program import Equation, Program, Write
from aotpack.compiler.ir.simplify import in_range, simplify
from aotpack.compiler.language.limits import MAX_SPEC_BYTES
from aotpack.compiler.language.source import Source
from aotpack.compiler.language.spec import identifier
from aotpack.compiler.language.values import widened
from aotpack.errors import Error
from aotpack.text.quoting import comment_text
from aotpack.text.reading import plain, read_text

_DEFAULT_NAME = "compute"


def read_program(path: Path) -> Program:
    """From a file that holds the text of COMPUTE_V1, or a kernel file that Antares saved."""
    if not is_program_file(path):
        saved = program_in(Source(path, plain(read_text(path))))
        if saved is None:
            raise Error(f"{path} has no `// COMPUTE_V1:` line", "`aotpack compile` builds its kernels as they are")
        return translate(saved, identifier(path.stem))
    text = plain(read_text(path, MAX_SPEC_BYTES))
    if path.stem == VARIABLE:
        return translate(Source(Path(VARIABLE), text), _DEFAULT_NAME)
    return translate(Source(path, text), identifier(path.stem))


def translate(source: Source, default_name: str, frozen: bool = False) -> Program:
    envelope = read_envelope(source)
    graph = build_graph(envelope)
    scope = Scope(envelope, graph, frozen)
    equations = tuple(
        equation for step in graph.steps for equation in _equations(step, _target_name(step, graph), scope)
    )
    return Program(
        name=envelope.function_name or default_name,
        types=(),
        sizes=tuple(scope.sizes),
        typical_sizes=scope.sizes,
        params=tuple(scope.params),
        defaults=scope.params,
        inputs=tuple(scope.tensors[array] for array in graph.inputs),
        outputs=tuple(scope.tensors[array] for array in graph.outputs),
        equations=equations,
        promises=tuple(scope.bounds.promises),
        refusals=tuple(scope.bounds.refusals.values()),
    )


def _target_name(step: Step, graph: Graph) -> str:
    """An output may redefine an input, and a call needs two names."""
    name = step.target.name
    if step.target in graph.outputs and name in (array.name for array in graph.inputs):
        while name in (array.name for array in graph.inputs + graph.outputs):
            name += "_out"
    return name


def _equations(step: Step, name: str, scope: Scope) -> Iterator[Equation]:
    statement, span = step.statement, step.statement.span
    named = {axis: Axis(Var(axis), build.const(0), scope.extent(extent, span)) for axis, extent in step.axes.items()}
    axes = tuple(named.values())
    kept, reduced = axes[: step.kept], axes[step.kept :]
    scope.bounds.limit(axes, step.kept, span)
    inside, text = scope.facts.within(kept), (comment_text(span.text),)

    term = Expressions(statement.value, step, named, scope).term(statement.value.tree)
    dtype = step.target.declared_type or term.dtype
    value = simplify(terms.reduce(statement.fold, reduced, term) if statement.fold else term.at(dtype), inside)
    target = scope.tensors[step.target] = Tensor(name, dtype, scope.shape(step.target, span))
    if statement.write is Write.DEFINE:
        yield Equation(target, kept, tuple(axis.var for axis in kept), value, text)
        return

    left = subscript(statement.left.tree)
    assert left
    indices = tuple(map(Expressions(statement.left, step, named, scope).index, left[1]))
    guard = simplify(build.all_of(*map(in_range, indices, target.shape)), inside)
    scatter = Equation(target, axes, indices, value, text, statement.write, guard)
    if statement.write is Write.SCATTER or dtype.bits >= 32:
        yield scatter
        return
    # A GPU has no atomic add this narrow.
    wide = Tensor(f"{name}_sums", widened(dtype), target.shape)
    yield replace(scatter, target=wide, value=build.convert(value, wide.dtype))
    copy = Equation.filling(target, text)
    yield replace(copy, value=terms.Term.of(Read(wide, copy.indices)).at(dtype))
