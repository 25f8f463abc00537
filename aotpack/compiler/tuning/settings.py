"""Lowers a program with given settings, and learns from that which knobs it has and which settings counted."""

from collections.abc import Mapping
from dataclasses import dataclass

from aotpack.compiler.ir.program import Program
from aotpack.compiler.lowering.functions import Lowered
from aotpack.compiler.lowering.knobs import Knob, Knobs
from aotpack.compiler.passes import lower
from aotpack.targets.machines import Machine

Settings = Mapping[str, int]

_RENAMED = {"points_per_thread": "tile_height"}  # since tuning files of version 1 were first written


@dataclass(frozen=True)
class Applied:
    lowered: Lowered
    knobs: Mapping[str, Knob]
    changed: Settings  # the settings that made a difference
    unknown: Settings  # those that no schedule offered, or could meet


def describe(settings: Settings) -> str:
    return " ".join(f"{name}={value}" for name, value in settings.items()) or "the default"


def apply(program: Program, settings: Settings, machine: Machine) -> Applied:
    settings = {_present_name(name): value for name, value in settings.items()}
    recorder = Knobs({name: value for name, value in settings.items() if type(value) is int})
    lowered, knobs = lower(program, recorder, machine=machine), recorder.asked
    unknown = {name: value for name, value in settings.items() if name not in knobs or value not in knobs[name].options}
    return Applied(lowered, knobs, dict(sorted(recorder.changed.items())), unknown | recorder.refused)


def _present_name(name: str) -> str:
    tensor, _, knob = name.rpartition(".")
    return f"{tensor}.{_RENAMED[knob]}" if knob in _RENAMED else name
