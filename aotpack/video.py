"""How a function becomes a video filter: a spec's `video` section, which a manifest holds in the same form."""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from aotpack.errors import Error, did_you_mean

KEYS = ("description", "clips", "result", "bits", "window", "properties", "params")
FAMILIES = ("any", "gray", "rgb", "yuv")
FACTS = ("peak", "result_peak", "neutral", "plane", "frame")
_SETTING_KEYS = ("min", "max", "description")

Place = tuple[str | int, ...]  # the keys and positions that lead to a value


@dataclass(frozen=True)
class Clip:
    name: str
    tensors: tuple[str, ...]  # one for each plane, or one for all of them
    family: str | None = None  # None where the one tensor is each plane in turn


@dataclass(frozen=True)
class Setting:
    """Of a param that the filter's user sets."""

    param: str
    low: float | None = None
    high: float | None = None
    description: str = ""


@dataclass(frozen=True)
class Video:
    description: str = ""
    clips: tuple[Clip, ...] = ()
    result: Clip | None = None
    bits: int | None = None
    window: tuple[str, ...] = ()
    properties: tuple[tuple[str, str], ...] = ()  # an output, and its name on a frame
    settings: tuple[Setting, ...] = ()
    facts: tuple[tuple[str, str], ...] = ()  # a param, and which of FACTS the plugin sets it to

    def to_json(self) -> dict[str, Any]:
        def planes(clip: Clip) -> Any:
            return {clip.family: list(clip.tensors)} if clip.family else clip.tensors[0]

        def given(**fields: Any) -> dict[str, Any]:
            return {key: value for key, value in fields.items() if value not in (None, "", [], {})}

        settings = {
            each.param: given(min=each.low, max=each.high, description=each.description) for each in self.settings
        }
        return given(
            description=self.description,
            clips={clip.name: planes(clip) for clip in self.clips},
            result=self.result and planes(self.result),
            bits=self.bits,
            window=list(self.window),
            properties=dict(self.properties),
            params=settings | dict(self.facts),
        )


class VideoError(Error, ValueError):
    """A fault at a place in the section. With `in_key`, the place's last key is at fault, and not its value."""

    def __init__(self, place: Place, message: str, hint: str | None = None, in_key: bool = False) -> None:
        super().__init__(message, hint)
        self.place = place
        self.in_key = in_key


def parse_video(data: object, inputs: Collection[str], params: Collection[str], outputs: Collection[str]) -> Video:
    """From dicts, lists and scalars, where a number may still be text. The other arguments are the function's names."""
    fields = dict(_entries(data, (), KEYS, "key of 'video'"))
    taken: set[str] = set()
    clips = tuple(
        _clip(name, value, ("clips", name), inputs, "input", taken)
        for name, value in _entries(fields.get("clips", {}), ("clips",))
    )
    result = _clip("result", fields["result"], ("result",), outputs, "output", taken) if "result" in fields else None
    properties = dict(_entries(fields.get("properties", {}), ("properties",), outputs, "output"))
    if both := [name for name in properties if name in taken]:
        raise VideoError(
            ("properties", both[0]), f"'{both[0]}' is in the result, so it can't be a property", None, True
        )
    by_param = dict(_entries(fields.get("params", {}), ("params",), params, "param"))
    return Video(
        description=_text(fields.get("description", ""), ("description",)),
        clips=clips,
        result=result,
        bits=_bits(fields["bits"]) if "bits" in fields else None,
        window=_names(fields["window"], ("window",), inputs, "input", set()) if "window" in fields else (),
        properties=tuple((name, _name(value, ("properties", name))) for name, value in properties.items()),
        settings=tuple(_setting(name, value) for name, value in by_param.items() if not isinstance(value, str)),
        facts=tuple(
            (name, _name(value, ("params", name), FACTS, "value that a plugin sets"))
            for name, value in by_param.items()
            if isinstance(value, str)
        ),
    )


def _entries(
    data: object, place: Place, choices: Collection[str] | None = None, what: str = ""
) -> Iterator[tuple[str, object]]:
    if not isinstance(data, dict):
        raise VideoError(place, "expected `name: value` entries here", _one_of(choices))
    seen = set()
    for key, value in data.items():
        name = _name(key, (*place, key), choices, what, in_key=True)
        if name in seen:
            raise VideoError((*place, key), f"'{name}' is given twice", None, True)
        seen.add(name)
        yield name, value


def _name(
    data: object, place: Place, choices: Collection[str] | None = None, what: str = "", in_key: bool = False
) -> str:
    if not isinstance(data, str) or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", data):
        hint = _one_of(choices) or "use ASCII letters, digits and _, with a letter first"
        raise VideoError(place, "expected a name here", hint, in_key)
    if choices in (KEYS, FAMILIES, FACTS, _SETTING_KEYS):  # our own words, in any letter case
        data = data.lower()
    if choices is not None and data not in choices:
        raise VideoError(place, f"'{data}' is no {what}", did_you_mean(data, choices) or _one_of(choices), in_key)
    return data


def _one_of(choices: Collection[str] | None) -> str | None:
    return f"choose from {', '.join(choices)}" if choices else None


def _names(data: object, place: Place, choices: Collection[str], what: str, taken: set[str]) -> tuple[str, ...]:
    items = {(*place, at): item for at, item in enumerate(data)} if isinstance(data, list) and data else {place: data}
    names = []
    for where, item in items.items():
        names.append(_name(item, where, choices, what))
        if names[-1] in taken:
            raise VideoError(where, f"'{item}' is given twice")
        taken.add(names[-1])
    return tuple(names)


def _clip(name: str, data: object, place: Place, tensors: Collection[str], what: str, taken: set[str]) -> Clip:
    family = "any" if isinstance(data, list) else None
    if isinstance(data, dict):
        entries = list(_entries(data, place, FAMILIES, "colour family"))
        if len(entries) != 1:
            raise VideoError(place, "a clip has one colour family", "for example: {yuv: [luma, u, v]}")
        family, data = entries[0]
        place = (*place, family)
    names = _names(data, place, tensors, what, taken)
    if len(names) not in ((1,) if family == "gray" else (1, 3)):
        hint = "name a tensor for each plane, or one that holds them all"
        raise VideoError(place, f"a {family if family != 'any' else 'video'} clip can't have {len(names)} planes", hint)
    return Clip(name, names, family)


def _setting(param: str, data: object) -> Setting:
    place = ("params", param)
    fields = dict(_entries(data, place, _SETTING_KEYS, "key of a param"))
    low, high = (_number(fields[key], (*place, key)) if key in fields else None for key in ("min", "max"))
    if low is not None and high is not None and low > high:
        raise VideoError((*place, "max"), f"the max of '{param}' is less than its min, {low}")
    return Setting(param, low, high, _text(fields.get("description", ""), (*place, "description")))


def _text(data: object, place: Place) -> str:
    if not isinstance(data, str):
        raise VideoError(place, "expected a line of text here", "put it in quotes")
    return " ".join(data.split())


def _number(data: object, place: Place) -> float:
    try:
        number = float(data) if isinstance(data, str | int | float) else math.nan
    except (ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise VideoError(place, "expected a finite number here")
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _bits(data: object) -> int:
    bits = _number(data, ("bits",))
    if bits not in range(9, 17):
        raise VideoError(("bits",), f"'bits' is the depth of a uint16 result, from 9 to 16, and this is {bits}")
    return int(bits)
