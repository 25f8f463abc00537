"""Writes a source like a saved one, for functions whose kernels are hand-written: it has the host section alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from aotpack.compiler.codegen.layout import indented, wrapped
from aotpack.compiler.codegen.source import emit
from aotpack.compiler.ir.function import Function
from aotpack.compiler.ir.program import Program
from aotpack.compiler.lowering.functions import Lowered
from aotpack.compiler.passes import lower
from aotpack.compiler.schedules import plain
from aotpack.interface import manifest
from aotpack.interface.signature import Signature, Variant


@dataclass(frozen=True)
class Launched:
    """A function. Its programs give it a signature, checks and the cpu's code, as a spec's do."""

    programs: Function[Program]
    # The rest are lines of C++, against runtime/launchers/grid_call.h.
    plan: Callable[[Signature, Variant], Iterable[str]]
    checks: Sequence[str] = ()
    cpu: Sequence[str] | None = None  # in place of the programs', where their statements mean nothing


def host_section(functions: Sequence[Launched], what: str) -> tuple[str, tuple[Signature, ...]]:
    """The programs' own host section comes first. Ours follows, which borrows its `check` and `cpu`."""
    text = emit([_lowered(function) for function in functions]).alone
    signatures, lines = [], ["using aotpack::GridCall;"]
    for function, signature in zip(functions, manifest.read_comment_block(text, "") or (), strict=True):
        for variant in signature.variants:
            lines += ["", *_namespace(function, signature, variant)]
        variants = tuple(replace(variant, namespace=f"launch_{variant.namespace}") for variant in signature.variants)
        signatures.append(replace(signature, variants=variants))
    heading = f"// Launches {what}. host/functions.cpp includes this. Written by aotpack."
    body = manifest.without_comment_block(text)
    return "\n".join([heading, body, *(piece for line in lines for piece in wrapped(line)), ""]), tuple(signatures)


def _lowered(function: Launched) -> Function[Lowered]:
    def without_kernels(program: Program) -> Lowered:
        whole = lower(program, schedules=[plain.schedule])
        return replace(whole, plan=(), cpu=whole.cpu if function.cpu is None else ())

    return function.programs.map(without_kernels)


def _namespace(function: Launched, signature: Signature, variant: Variant) -> Iterator[str]:
    def defined(name: str, body: Iterable[str]) -> list[str]:
        return [f"inline void {name}(aotpack::Call& call) {{", *indented(body), "}", ""]

    theirs = variant.namespace
    yield f"namespace launch_{theirs} {{\n"
    yield from defined("check", ["GridCall::require_dense(call);", *function.checks, f"{theirs}::check(call);"])
    yield from defined("plan", function.plan(signature, variant))
    yield from defined("cpu", function.cpu) if function.cpu else [f"using {theirs}::cpu;", ""]
    yield f"}}  // namespace launch_{theirs}"
