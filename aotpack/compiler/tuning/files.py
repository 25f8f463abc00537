"""Tuning files: the settings that suit one program on one target. runtime/tuner/report.cpp writes them."""

import hashlib
import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from aotpack.compiler.antares.files import holds_program
from aotpack.compiler.ir.program import Program
from aotpack.compiler.language import document
from aotpack.compiler.language.source import Source, Text
from aotpack.errors import Error
from aotpack.targets import Target
from aotpack.text.reading import read_text

FORMAT = 1

_MARK = "aotpack_tuning"
_TARGET = re.compile(r"gfx[0-9a-f]+|sm_[0-9]+")
_NOT_MEANING = re.compile(r"#.*|\s")


@dataclass(frozen=True)
class Key:
    """Which program: a function, with one choice of its generic types."""

    function: str
    types: str  # "T=uint8, U=int8", or empty
    digest: str

    def __str__(self) -> str:
        return f"{self.function} with {self.types}" if self.types else self.function


@dataclass(frozen=True)
class Tuning:
    path: Path
    key: Key
    target: str  # the GPU's own: gfx1031, sm_90
    settings: Mapping[str, int]

    @property
    def vendor(self) -> str:
        return "amd" if self.target.startswith("gfx") else "nvidia"


def key_of(program: Program, spec: Path) -> Key:
    """The digest leaves out layout, comments and typical sizes, and rests on nothing that changes with aotpack."""

    def plain(node: document.Node) -> object:
        if isinstance(node, Text):
            return _NOT_MEANING.sub("", node.value)
        if isinstance(node, document.Items):
            return list(map(plain, node.items))
        return {key.value: plain(value) for key, value in node.entries}

    if holds_program(spec):
        root: object = {"antares": _NOT_MEANING.sub("", read_text(spec))}
    else:
        root = plain(document.read_document(Source.read(spec)))
    assert isinstance(root, dict)
    meaning = sorted((word.lower(), value) for word, value in root.items() if word.lower() not in ("name", "sizes"))
    types = ", ".join(f"{name}={dtype}" for name, dtype in program.types)
    return Key(program.name, types, hashlib.sha256(json.dumps(meaning).encode()).hexdigest()[:16])


def is_tuning_file(path: Path) -> bool:
    return path.is_file() and f'"{_MARK}"'.encode() in path.read_bytes()


def read_tuning(path: Path) -> Tuning:
    """Fields that we don't know are passed over, so the format's number changes only with the meaning of these."""
    try:
        fields = json.loads(path.read_bytes())
    except OSError as problem:
        raise Error(f"can't read the tuning file {path}: {problem.strerror}") from None
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or _MARK not in fields:
        raise Error(f"{path} is not a tuning file, or is cut short", "name a file that `aotpack tune` wrote")
    if fields[_MARK] != FORMAT:
        found = f"{path} has tuning format {fields[_MARK]!r}, and this aotpack reads format {FORMAT}"
        raise Error(found, "update aotpack, or tune again")

    def damaged(field: str, wanted: str) -> Error:
        return Error(f"{path} is damaged: its '{field}' must be {wanted}", "tune again")

    for field in ("function", "types", "digest", "target"):
        if not isinstance(fields.get(field), str):
            raise damaged(field, "a string")
    if not _TARGET.fullmatch(fields["target"]):
        raise damaged("target", "a GPU's, such as gfx1031 or sm_90")
    if not isinstance(settings := fields.get("settings"), dict):
        raise damaged("settings", "an object")
    return Tuning(path, Key(fields["function"], fields["types"], fields["digest"]), fields["target"], settings)


def require_program(tuning: Tuning, keys: Collection[Key]) -> None:
    if tuning.key in keys:
        return
    if any(key.function == tuning.key.function and key.digest != tuning.key.digest for key in keys):
        raise Error(f"{tuning.path} is for another version of {tuning.key.function}", "the spec differs: tune it again")
    names = ", ".join(map(str, keys))
    raise Error(f"{tuning.path} is for {tuning.key}, not for {names}", "leave it out, or name its spec")


def require_target(tuning: Tuning, targets: Sequence[Target]) -> None:
    nvidia = tuning.target.startswith("sm_")
    if not any(target.vendor == "nvidia" if nvidia else target.processor == tuning.target for target in targets):
        raise Error(
            f"{tuning.path} is for {tuning.target}, and this build is for {', '.join(t.name for t in targets)}",
            f"leave it out, or add --gfx {'nvidia' if nvidia else tuning.target}",
        )


def require_distinct(tunings: Sequence[Tuning]) -> None:
    first: dict[tuple[Key, str], Tuning] = {}
    for tuning in tunings:
        other = first.setdefault((tuning.key, tuning.target), tuning)
        if other is not tuning:
            raise Error(f"{other.path} and {tuning.path} are both for {tuning.key} on {tuning.target}", "keep one")
