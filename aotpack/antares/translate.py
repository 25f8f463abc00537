"""From the text of COMPUTE_V1 to a program."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from aotpack.antares import terms
from aotpack.antares.envelope import read_envelope
from aotpack.antares.expressions import Expressions
from aotpack.antares.files import VARIABLE, is_program_file
from aotpack.antares.graph import Graph, Step, build_graph
from aotpack.antares.kernel_files import program_in
from aotpack.antares.scope import Scope
from aotpack.antares.statements import subscript
from aotpack.errors import Error
from aotpack.ir import build
from aotpack.ir.expr import Axis, Read, Tensor, Var
from aotpack.ir.program import Program, Stage, Write
from aotpack.ir.simplify import in_range, simplify
from aotpack.language.limits import MAX_SPEC_BYTES
from aotpack.language.source import Source
from aotpack.language.spec import identifier
from aotpack.language.statements import point_count
from aotpack.language.values import widened
from aotpack.quoting import comment_text
from aotpack.text import plain, read_text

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
    stages = tuple(stage for step in graph.steps for stage in _stages(step, _target_name(step, graph), scope))
    return Program(
        name=envelope.function_name or default_name,
        types=(),
        sizes=tuple(scope.sizes),
        typical_sizes=scope.sizes,
        params=tuple(scope.params),
        defaults=scope.params,
        inputs=tuple(scope.tensors[array] for array in graph.inputs),
        outputs=tuple(scope.tensors[array] for array in graph.outputs),
        stages=stages,
        promises=tuple(scope.promises),
        refusals=tuple(scope.refusals.values()),
        from_antares=True,
    )


def _target_name(step: Step, graph: Graph) -> str:
    """An output may redefine an input, and a call needs two names."""
    name = step.target.name
    if step.target in graph.outputs and name in (array.name for array in graph.inputs):
        while name in (array.name for array in graph.inputs + graph.outputs):
            name += "_out"
    return name


def _stages(step: Step, name: str, scope: Scope) -> Iterator[Stage]:
    statement, span = step.statement, step.statement.span
    named = {axis: Axis(Var(axis), build.const(0), scope.extent(extent, span)) for axis, extent in step.axes.items()}
    axes = tuple(named.values())
    kept, reduced = axes[: step.kept], axes[step.kept :]
    scope.count(axes, [point_count(group, scope.facts, span) for group in (axes, kept, reduced)])
    inside, text = scope.facts.within(kept), (comment_text(span.text),)

    term = Expressions(statement.value, step, named, scope).term(statement.value.tree)
    dtype = step.target.declared_type or term.dtype
    value = simplify(terms.reduce(statement.fold, reduced, term) if statement.fold else term.at(dtype), inside)
    target = scope.tensors[step.target] = Tensor(name, dtype, scope.shape(step.target, span))
    if statement.write is Write.DEFINE:
        yield Stage(target, kept, tuple(axis.var for axis in kept), value, text)
        return

    left = subscript(statement.left.tree)
    assert left
    indices = tuple(map(Expressions(statement.left, step, named, scope).index, left[1]))
    guard = simplify(build.all_of(*map(in_range, indices, target.shape)), inside)
    scatter = Stage(target, axes, indices, value, text, statement.write, guard)
    if statement.write is Write.SCATTER or dtype.bits >= 32:
        yield scatter
        return
    # A GPU has no atomic add this narrow.
    wide = Tensor(f"{name}_sums", widened(dtype), target.shape)
    yield replace(scatter, target=wide, value=build.convert(value, wide.dtype))
    copy = Stage.filling(target, text)
    yield replace(copy, value=terms.Term.of(Read(wide, copy.indices)).at(dtype))
