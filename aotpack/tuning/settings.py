"""Lowers a program with given settings, and learns from that which knobs it has and which settings counted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from aotpack.ir.program import Program
from aotpack.scheduling.knobs import Knob, Knobs
from aotpack.scheduling.lower import Lowered, lower

Settings = Mapping[str, int]


@dataclass(frozen=True)
class Applied:
    lowered: Lowered
    knobs: Mapping[str, Knob]
    changed: Settings  # the settings that made a difference
    unknown: tuple[str, ...]  # those that no schedule offered


class _Recorder(Knobs):
    """Several kernels of one stage may ask for the same knob, each with its own default and options."""

    def __init__(self, settings: Settings) -> None:
        super().__init__({name: value for name, value in settings.items() if type(value) is int})
        self.merged: dict[str, Knob] = {}
        self.changed: dict[str, int] = {}

    def choose(self, name: str, default: int, options: Sequence[int]) -> int:
        value = super().choose(name, default, options)
        earlier = self.merged.get(name, self.asked[name])
        self.merged[name] = Knob(name, earlier.default, tuple(sorted({*earlier.options, default, *options})))
        if value != default:
            self.changed[name] = int(value)
        return value


def describe(settings: Settings) -> str:
    return " ".join(f"{name}={value}" for name, value in settings.items()) or "the default"


def apply(program: Program, settings: Settings) -> Applied:
    recorder = _Recorder(settings)
    lowered, knobs = lower(program, recorder), recorder.merged
    unknown = tuple(name for name in settings if name not in knobs or settings[name] not in knobs[name].options)
    return Applied(lowered, knobs, dict(sorted(recorder.changed.items())), unknown)
