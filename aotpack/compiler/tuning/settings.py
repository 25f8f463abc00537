"""Lowers a program with given settings, and learns from that which knobs it has and which settings counted."""

from collections.abc import Mapping
from dataclasses import dataclass

from aotpack.compiler.ir.program import Program
from aotpack.compiler.lowering.functions import Lowered
from aotpack.compiler.lowering.knobs import Knob, Knobs
from aotpack.compiler.passes import lower

Settings = Mapping[str, int]


@dataclass(frozen=True)
class Applied:
    lowered: Lowered
    knobs: Mapping[str, Knob]
    changed: Settings  # the settings that made a difference
    unknown: tuple[str, ...]  # those that no schedule offered


def describe(settings: Settings) -> str:
    return " ".join(f"{name}={value}" for name, value in settings.items()) or "the default"


def apply(program: Program, settings: Settings) -> Applied:
    recorder = Knobs({name: value for name, value in settings.items() if type(value) is int})
    lowered, knobs = lower(program, recorder), recorder.asked
    unknown = tuple(name for name in settings if name not in knobs or settings[name] not in knobs[name].options)
    return Applied(lowered, knobs, dict(sorted(recorder.changed.items())), unknown)
