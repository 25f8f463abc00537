"""Writes a source like a saved one, for functions whose kernels are hand-written: it has the host section alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from aotpack import manifest
from aotpack.codegen.layout import indented, wrapped
from aotpack.codegen.source import emit
from aotpack.ir.program import Program
from aotpack.scheduling import plain
from aotpack.scheduling.lower import Lowered, lower
from aotpack.signature import Signature, Variant


@dataclass(frozen=True)
class Launched:
    """A function. Its programs give it a signature, checks and the cpu's code, as a spec's do."""

    programs: Sequence[Program]  # one for each variant
    # The rest are lines of C++, against runtime/kernels/grid_call.h.
    plan: Callable[[Signature, Variant], Iterable[str]]
    checks: Sequence[str] = ()
    cpu: Sequence[str] | None = None  # in place of the programs', where their statements mean nothing


def host_section(functions: Sequence[Launched], what: str) -> tuple[str, tuple[Signature, ...]]:
    """The programs' own host section comes first. Ours follows, which borrows its `check` and `cpu`."""
    text = emit([list(_lowered(function)) for function in functions])
    signatures, lines = [], ["using aotpack::GridCall;"]
    for function, signature in zip(functions, manifest.read_comment_block(text, "") or (), strict=True):
        for variant in signature.variants:
            lines += ["", *_namespace(function, signature, variant)]
        variants = tuple(replace(variant, namespace=f"launch_{variant.namespace}") for variant in signature.variants)
        signatures.append(replace(signature, variants=variants))
    heading = f"// Launches {what}. host/functions.cpp includes this. Written by aotpack."
    body = manifest.without_comment_block(text)
    return "\n".join([heading, body, *(piece for line in lines for piece in wrapped(line)), ""]), tuple(signatures)


def _lowered(function: Launched) -> Iterator[Lowered]:
    for program in function.programs:
        whole = lower(program, schedules=[plain.schedule])
        yield replace(whole, plan=(), cpu=whole.cpu if function.cpu is None else ())


def _namespace(function: Launched, signature: Signature, variant: Variant) -> Iterator[str]:
    def defined(name: str, body: Iterable[str]) -> list[str]:
        return [f"inline void {name}(aotpack::Call& call) {{", *indented(body), "}", ""]

    theirs = variant.namespace
    yield f"namespace launch_{theirs} {{\n"
    yield from defined("check", ["GridCall::require_dense(call);", *function.checks, f"{theirs}::check(call);"])
    yield from defined("plan", function.plan(signature, variant))
    yield from defined("cpu", function.cpu) if function.cpu else [f"using {theirs}::cpu;", ""]
    yield f"}}  // namespace launch_{theirs}"
