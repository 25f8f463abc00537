"""From specs to kernel.cpp."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from aotpack import manifest
from aotpack.antares.files import holds_program
from aotpack.choices import kernel_lines, lower_with_warnings
from aotpack.codegen.source import emit
from aotpack.errors import BuildError, Error
from aotpack.file_kinds import is_source_or_header
from aotpack.ir.loops import Body
from aotpack.ir.program import Program
from aotpack.language.check import check
from aotpack.language.spec import read_spec
from aotpack.recursion import deep_recursion
from aotpack.scheduling.lower import Lowered
from aotpack.targets import Target
from aotpack.tuning import files
from aotpack.tuning.settings import Applied, apply, describe


@dataclass(frozen=True)
class Saved:
    text: str
    kernels: tuple[str, ...]  # a line for each, under its function's name
    notes: tuple[str, ...]  # warnings, and what came of each tuning file


@deep_recursion()
def programs_of(spec: Path) -> Sequence[Program]:
    """One for each choice of the generic types."""
    if holds_program(spec):
        from aotpack.antares.translate import read_program

        return [read_program(spec)]
    if is_source_or_header(spec):
        hint = "only specs have schedules; `aotpack build` and `aotpack run` take a source as it stands"
        raise Error(f"{spec} is a source, and this needs a spec", hint)
    return check(read_spec(spec))


def generate(specs: Sequence[Path]) -> str:
    return translate(specs).text


@deep_recursion()
def translate(
    specs: Sequence[Path],
    tuning: Sequence[Path] = (),
    targets: Sequence[Target] | None = None,
    amdgfx: str | None = None,
) -> Saved:
    """Every tuning file must be for one of the specs, and for one of the targets if those are known.

    `amdgfx` is recorded as the default of `compile`, as Antares records it.
    """
    functions = [programs_of(path) for path in specs]
    _require_distinct([programs[0].name for programs in functions], specs)
    tunings = _tunings_by_program(dict(zip(specs, functions, strict=True)), tuning, targets) if tuning else {}

    lowered: dict[Program, Lowered] = {}
    tuned: dict[Program, dict[str, Body]] = {}
    kernels: list[str] = []
    notes: list[str] = []
    for program in (program for programs in functions for program in programs):
        name = " ".join([program.name, *(f"{generic}={dtype}" for generic, dtype in program.types)])
        lowered[program], warnings = lower_with_warnings(program)
        kernels += kernel_lines(name, lowered[program])
        notes += (f"warning: {warning}" for warning in warnings)
        for each in tunings.get(program, ()):
            applied = apply(program, each.settings)
            notes += _tuning_notes(each, applied)
            if applied.changed:
                tuned.setdefault(program, {})[each.target] = applied.lowered.plan
                kernels += kernel_lines(f"{name} on {each.target}", applied.lowered)

    body = f"// AMDGFX: {amdgfx}\n\n" if amdgfx else "\n"
    body += emit([[lowered[program] for program in programs] for programs in functions], tuned)
    return Saved(manifest.with_heading(body), tuple(kernels), tuple(dict.fromkeys(notes)))


def save(
    specs: Sequence[Path],
    destination: Path,
    *,
    force: bool = False,
    tuning: Sequence[Path] = (),
    amdgfx: str | None = None,
) -> Saved:
    """Replaces an earlier save that was left unedited, and any other file only when forced."""
    saved = translate(specs, tuning, amdgfx=amdgfx)
    _store(saved.text.encode(), destination, specs, force)
    return saved


def _tunings_by_program(
    functions: Mapping[Path, Sequence[Program]], paths: Sequence[Path], targets: Sequence[Target] | None
) -> dict[Program, list[files.Tuning]]:
    programs = {files.key_of(program, spec): program for spec in functions for program in functions[spec]}
    tunings = sorted(map(files.read_tuning, dict.fromkeys(paths)), key=lambda tuning: tuning.target)
    for tuning in tunings:
        files.require_program(tuning, programs)
        if targets is not None:
            files.require_target(tuning, targets)
    files.require_distinct(tunings)
    return {program: [tuning for tuning in tunings if tuning.key == key] for key, program in programs.items()}


def _tuning_notes(tuning: files.Tuning, applied: Applied) -> Iterator[str]:
    yield f"tuning: {tuning.key} on {tuning.target} takes {describe(applied.changed)}"
    if applied.unknown:
        unknown = describe({name: tuning.settings[name] for name in applied.unknown})
        yield f"warning: {tuning.path} has {unknown}, which this aotpack doesn't offer; tune again for the best speed"


def _store(text: bytes, destination: Path, specs: Sequence[Path], force: bool) -> None:
    if destination.is_dir():
        raise BuildError(f"{destination} is a folder", f"name a file, such as {destination / 'kernel.cpp'}")
    if destination.exists() and any(map(destination.samefile, specs)):
        raise BuildError(f"{destination} is the spec itself", "save to another file")
    if destination.is_file():
        existing = destination.read_bytes()
        if existing == text:
            return
        if not force:
            _require_unedited(existing, destination)
    write_atomically(destination, text)


def _require_distinct(names: Sequence[str], specs: Sequence[Path]) -> None:
    for position, name in enumerate(names):
        if name in names[:position]:
            both = f"{specs[names.index(name)]} and {specs[position]}"
            raise Error(f"{both} both define the function '{name}'", "give one of them another `name:`")


def _require_unedited(existing: bytes, path: Path) -> None:
    if not manifest.is_unedited(existing):
        reason = (
            "was edited after it was saved" if manifest.has_heading(existing) else "was not written by `aotpack save`"
        )
        raise BuildError(f"{path} {reason}, so it is left as it is", "save to another file with -o, or use --force")


def write_atomically(path: Path, data: bytes, executable: bool = False) -> None:
    """Whole or not at all. A link still leads to the file, and the file keeps its permissions."""
    file = path.resolve()
    partial = file.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # a device or a pipe
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(0o777 if executable else 0o666)
        partial.write_bytes(data)
        if file.exists() and not executable:
            shutil.copymode(file, partial)
        partial.replace(file)
    except OSError as problem:
        raise BuildError(f"can't write {path}: {problem.strerror}") from None
    finally:
        if partial.exists():
            partial.unlink()
