"""How a function becomes a video filter: a spec's `video` section, which a manifest holds in the same form."""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from aotpack.errors import Error, did_you_mean

KEYS = ("description", "clips", "result", "bits", "aspect", "window", "properties", "set", "drop", "params")
FAMILIES = ("any", "gray", "rgb", "yuv")
ASPECTS = ("keep", "scale", "turn")
FRACTIONS = ("kr", "kb", "siting_x", "siting_y")
SMALL_FACTS = ("fields", "is_chroma", "plane")  # which any type can hold
FACTS = ("peak", "result_peak", "neutral", "black", "white", "chroma_span", *FRACTIONS, *SMALL_FACTS, "frame")
_SET_BY_NAME = ("peak", "result_peak", "neutral")  # unlike `black` or `frame`, which could mean anything
_SETTING_KEYS = ("min", "max", "description", "from", "property", "clip")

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
    property: str | None = None  # the frame property that gives its value where the user doesn't
    clip: str | None = None  # whose frames have that property; by default the first


@dataclass(frozen=True)
class Video:
    description: str = ""
    clips: tuple[Clip, ...] = ()
    result: Clip | None = None
    bits: int | None = None
    window: tuple[str, ...] = ()
    properties: tuple[tuple[str, str], ...] = ()  # an output, and its name on a frame
    settings: tuple[Setting, ...] = ()
    facts: tuple[tuple[str, str], ...] = ()  # a param, and which of FACTS it is unless the user sets it
    aspect: str | None = None  # one of ASPECTS; by default the result's shape decides
    assigned: tuple[tuple[str, int | float | str], ...] = ()  # a property of the result, and its number or param
    dropped: tuple[str, ...] = ()

    @property
    def all_facts(self) -> dict[str, str]:
        """With those that a param is set to for its name alone."""
        arguments = {setting.param for setting in self.settings}
        return {name: name for name in _SET_BY_NAME if name not in arguments} | dict(self.facts)

    def to_json(self) -> dict[str, Any]:
        def planes(clip: Clip) -> Any:
            return {clip.family: list(clip.tensors)} if clip.family else clip.tensors[0]

        def given(**fields: Any) -> dict[str, Any]:
            return {key: value for key, value in fields.items() if value not in (None, "", [], {})}

        def setting(each: Setting) -> dict[str, Any]:
            sources = {"from": facts.get(each.param), "property": each.property, "clip": each.clip}
            return given(min=each.low, max=each.high, description=each.description, **sources)

        facts = dict(self.facts)
        settings = {each.param: setting(each) for each in self.settings}
        return given(
            description=self.description,
            clips={clip.name: planes(clip) for clip in self.clips},
            result=self.result and planes(self.result),
            bits=self.bits,
            aspect=self.aspect,
            window=list(self.window),
            properties=dict(self.properties),
            set=dict(self.assigned),
            drop=list(self.dropped),
            params=settings | {param: fact for param, fact in self.facts if param not in settings},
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
    renamed = tuple((name, _name(value, ("properties", name))) for name, value in properties.items())
    written = {name for _, name in renamed}
    assigned = tuple(
        (_take(name, ("set", name), written, in_key=True), _assigned(value, ("set", name), params))
        for name, value in _entries(fields.get("set", {}), ("set",))
    )
    by_param = [_param(*entry) for entry in _entries(fields.get("params", {}), ("params",), params, "param")]
    return Video(
        description=_text(fields.get("description", ""), ("description",)),
        clips=clips,
        result=result,
        bits=_bits(fields["bits"]) if "bits" in fields else None,
        window=_names(fields["window"], ("window",), inputs, "input", set()) if "window" in fields else (),
        properties=renamed,
        settings=tuple(setting for _, _, setting in by_param if setting),
        facts=tuple(sorted((name, fact) for name, fact, _ in by_param if fact)),
        aspect=_name(fields["aspect"], ("aspect",), ASPECTS, "rule for 'aspect'") if "aspect" in fields else None,
        assigned=assigned,
        dropped=_names(fields["drop"], ("drop",), None, "", written) if "drop" in fields else (),
    )


def _entries(
    data: object, place: Place, choices: Collection[str] | None = None, what: str = ""
) -> Iterator[tuple[str, object]]:
    if not isinstance(data, dict):
        raise VideoError(place, "expected `name: value` entries here", _one_of(choices))
    seen: set[str] = set()
    for key, value in data.items():
        yield _take(_name(key, (*place, key), choices, what, in_key=True), (*place, key), seen, in_key=True), value


def _name(
    data: object, place: Place, choices: Collection[str] | None = None, what: str = "", in_key: bool = False
) -> str:
    if not isinstance(data, str) or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", data):
        hint = _one_of(choices) or "use ASCII letters, digits and _, with a letter first"
        raise VideoError(place, "expected a name here", hint, in_key)
    if choices in (KEYS, FAMILIES, ASPECTS, FACTS, _SETTING_KEYS):  # our own words, in any letter case
        data = data.lower()
    if choices is not None and data not in choices:
        raise VideoError(place, f"'{data}' is no {what}", did_you_mean(data, choices) or _one_of(choices), in_key)
    return data


def _one_of(choices: Collection[str] | None) -> str | None:
    return f"choose from {', '.join(choices)}" if choices else None


def _take(name: str, place: Place, taken: set[str], in_key: bool = False) -> str:
    if name in taken:
        raise VideoError(place, f"'{name}' is given twice", None, in_key)
    taken.add(name)
    return name


def _names(data: object, place: Place, choices: Collection[str] | None, what: str, taken: set[str]) -> tuple[str, ...]:
    items = {(*place, at): item for at, item in enumerate(data)} if isinstance(data, list) and data else {place: data}
    return tuple(_take(_name(item, where, choices, what), where, taken) for where, item in items.items())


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


def _param(param: str, data: object) -> tuple[str, str | None, Setting | None]:
    """With the fact that it follows, if any, and its setting if it's an argument."""
    place = ("params", param)
    if isinstance(data, str):
        return param, _fact(data, place), None
    fields = dict(_entries(data, place, _SETTING_KEYS, "key of a param"))
    low, high = (_number(fields[key], (*place, key)) if key in fields else None for key in ("min", "max"))
    if low is not None and high is not None and low > high:
        raise VideoError((*place, "max"), f"the max of '{param}' is less than its min, {low}")
    if "from" in fields and "property" in fields:
        raise VideoError((*place, "property"), f"'{param}' can follow 'from' or 'property', and has both", None, True)
    if "clip" in fields and "property" not in fields:
        raise VideoError((*place, "clip"), "'clip' says whose 'property' to read, and there is none", None, True)
    name, clip = (_name(fields[key], (*place, key)) if key in fields else None for key in ("property", "clip"))
    setting = Setting(param, low, high, _text(fields.get("description", ""), (*place, "description")), name, clip)
    return param, _fact(fields["from"], (*place, "from")) if "from" in fields else None, setting


def _fact(data: object, place: Place) -> str:
    return _name(data, place, FACTS, "value that a plugin sets")


def _assigned(data: object, place: Place, params: Collection[str]) -> int | float | str:
    """A property's type is that of the number as it's written: 1 is an integer, and 1.0 a float."""
    if isinstance(data, str) and data.isidentifier():
        return _name(data, place, params, "param")
    number = _number(data, place)
    if not re.fullmatch(r"[-+]?\d+", str(data)):
        return float(number)
    if not isinstance(number, int):
        raise VideoError(place, "an integer here must be less than 2^53")
    return number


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
