"""The GPUs that we build for, read from the tables in `backends/`, and the words that `--gfx` takes."""

import functools
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from aotpack.errors import Error, did_you_mean
from aotpack.system.resources import data_folder

DEFAULT = "radeon"
TYPICAL_AMD = "gfx1031"  # where one is needed, and any will do

_BACKENDS = {"amd": "hip", "nvidia": "cuda"}
_BRAND_WORDS = re.compile(r"\(tm\)|\b(?:amd|radeon|instinct|graphics|ai|pro)\b|\brx|[\W_]")


@dataclass(frozen=True)
class Target:
    """A row of a backend's targets.toml, which says what each field means."""

    name: str  # with any features: gfx90a:xnack-
    vendor: Literal["amd", "nvidia"]
    family: str
    wave_size: int
    shared_kib: int
    registers: int
    register_file_kib: int
    cards: tuple[str, ...]
    mach: int | None = None
    matrix: str | None = None
    dot: str | None = None
    integrated: bool = False
    features: tuple[str, ...] = ()
    oldest_clang: int = 0

    @property
    def processor(self) -> str:
        return self.name.partition(":")[0]

    @property
    def settings(self) -> dict[str, bool]:
        """The features that the name turns on or off. Code that leaves one out runs with it either way."""
        return {setting[:-1]: setting.endswith("+") for setting in self.name.split(":")[1:]}


@functools.cache
def all_targets() -> tuple[Target, ...]:
    def target(name: str, vendor: str, row: dict[str, Any]) -> Target:
        fields = {"name": name, "vendor": vendor, **_table(vendor)["families"][row["family"]], **row}
        return Target(**{key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()})  # type: ignore[arg-type]

    return tuple(target(name, vendor, row) for vendor in _BACKENDS for name, row in _table(vendor)["targets"].items())


@functools.cache
def groups() -> dict[str, tuple[Target, ...]]:
    """Each word that stands for several targets."""
    families = {target.family: [target.family] for target in all_targets()}
    for vendor in _BACKENDS:
        families |= _table(vendor)["groups"]
    named = {word: tuple(t for t in all_targets() if t.family in members) for word, members in families.items()}
    return {**named, "all": all_targets()}


def select_targets(gfx: str | Sequence[str]) -> tuple[Target, ...]:
    """The targets for --gfx's words, each once, in the order given."""
    targets = tuple(dict.fromkeys(target for word in _words(gfx) or [DEFAULT] for target in _expand(word)))
    _check_can_share_bundle(targets)
    return targets


def describe_selection(gfx: str | Sequence[str], targets: Sequence[Target]) -> str:
    if not _words(gfx):
        return f"{DEFAULT}, the default: all {len(targets)} RDNA targets, {targets[0].name} to {targets[-1].name}"
    return ", ".join(target.name for target in targets)


def _words(gfx: str | Sequence[str]) -> list[str]:
    lists = [gfx] if isinstance(gfx, str) else gfx
    if not all(re.search(r"[^\s,;]", text) for text in lists):
        raise Error("the list of targets is empty", "name one, as in --gfx gfx1031, or leave --gfx out for the default")
    return [word.strip() for text in lists for word in re.split("[,;]", text) if word.strip()]


@functools.cache
def _table(vendor: str) -> dict[str, Any]:
    return tomllib.loads((data_folder("backends") / _BACKENDS[vendor] / "targets.toml").read_text(encoding="utf-8"))


def _expand(word: str) -> Sequence[Target]:
    processor, *settings = word.lower().split(":")
    for target in all_targets():
        if target.name == processor:
            return [_with_settings(target, settings)]
    if word.lower() == "native":
        return list(_native())
    if group := groups().get(word.lower().replace(" ", "")):
        return group
    cards = {card: target for target in all_targets() for card in target.cards}
    for card, target in cards.items():
        if card_model(card) == card_model(word):
            return [target]
    nearest = did_you_mean(word, [*(target.name for target in all_targets()), *groups(), "native", *cards])
    listing = "`aotpack targets` lists them"
    raise Error(f"'{word}' is not a target, a family or a card", f"{nearest} {listing}" if nearest else listing)


def card_model(card: str) -> str:
    """What "AMD Radeon RX 6700 XT" and "6700xt" have in common."""
    return _BRAND_WORDS.sub("", card.lower())


def _with_settings(target: Target, settings: Sequence[str]) -> Target:
    allowed = [feature + sign for feature in target.features for sign in "+-"]
    for setting in settings:
        if setting not in allowed:
            hint = f"it takes :{', :'.join(allowed)}" if allowed else f"write just {target.name}"
            raise Error(f"{target.name} has no setting '{setting}'", hint)
    if len({setting[:-1] for setting in settings}) < len(settings):
        raise Error(f"{':'.join([target.name, *settings])} sets one feature twice", "keep one of the two")
    return replace(target, name=":".join([target.name, *sorted(settings)]))


def _check_can_share_bundle(targets: Sequence[Target]) -> None:
    first: dict[str, Target] = {}
    for target in targets:
        other = first.setdefault(target.processor, target)
        if other.settings.keys() != target.settings.keys():
            raise Error(
                f"{other.name} and {target.name} can't share a package, since one GPU could match both",
                f"keep just {target.processor}, which runs with any setting",
            )


def _native() -> Iterator[Target]:
    from aotpack.targets.local import local_processors

    known = {target.name: target for target in all_targets()}
    found = local_processors()

    def newest_ptx(name: str) -> Target | None:
        """PTX runs on every later GPU."""
        return next((each for each in reversed(groups()["nvidia"]) if int(each.name[3:]) <= int(name[3:])), None)

    usable = [newest_ptx(name) if name.startswith("sm_") else known.get(name) for name in found]
    if not any(usable):
        raise Error(
            f"--gfx native found {', '.join(found) + ', which aotpack has no target for' if found else 'no GPU'}",
            'name the GPU to build for, as in --gfx gfx1031 or --gfx "RX 6700 XT"',
        )
    return filter(None, usable)
