"""A build's first step: the specs among its inputs become one source."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from aotpack.errors import Error
from aotpack.system.file_kinds import is_spec
from aotpack.targets import Target

if TYPE_CHECKING:
    from aotpack.compiler.translating import Saved


def generate_source(
    inputs: Sequence[Path], tuning: Sequence[Path], targets: Sequence[Target], report: Callable[[str], None]
) -> "Saved | None":
    specs = list(filter(is_spec, inputs))
    if tuning and not specs:
        raise Error(f"{tuning[0]} needs a spec, and a saved source is built as it stands", "give it to `aotpack save`")
    if not specs:
        return None
    from aotpack.compiler.translating import translate

    saved = translate(specs, tuning, targets)
    for note in saved.notes:
        report(note)
    return saved
