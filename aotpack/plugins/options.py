"""A filter's arguments besides its clips, as runtime/plugins/filter.h has them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from aotpack.errors import Error
from aotpack.interface.dtypes import MAX_SIZE, DType
from aotpack.interface.signature import Param, Signature, TensorArgument
from aotpack.interface.video import FRACTIONS, SMALL_FACTS, Setting, Video
from aotpack.plugins.pictures import Stream

_MAX_RADIUS = 1000


@dataclass(frozen=True)
class Option:
    name: str
    kind: str
    index: int = 0
    is_integer: bool = True
    is_list: bool = False
    required: bool = False
    preset: float = 0
    low: float = -math.inf
    high: float = math.inf
    description: str = ""
    follows_frames: bool = False  # where it isn't given
    property: str | None = None
    clip: int = 0  # whose property that is


def facts_of(function: Signature, video: Video) -> tuple[str, ...]:
    """What the plugin sets each param to, or "none"."""
    facts = video.all_facts
    for param in function.params:
        fact, dtype = facts.get(param.name), param.dtype
        is_too_narrow = fact not in (None, *SMALL_FACTS) and dtype.bits < 32
        if is_too_narrow or (fact in FRACTIONS and not dtype.is_float):
            hint = "make it float32" if fact in FRACTIONS else "make it int32 or float32"
            raise Error(f"the plugin sets '{param.name}' to the {fact}, which a {dtype} can't hold", hint)
    return tuple(facts.get(param.name, "none") for param in function.params)


def param_options(function: Signature, video: Video, clips: Sequence[Stream], by_plane: bool) -> Iterator[Option]:
    settings = {setting.param: setting for setting in video.settings}
    for index, (param, fact) in enumerate(zip(function.params, facts_of(function, video), strict=True)):
        if fact != "none" and param.name not in settings:
            continue
        setting = settings.get(param.name, Setting(param.name))
        option = _param_option(index, param, setting, by_plane)
        if fact != "none" or setting.property:
            clip = _clip_index(setting, clips)
            option = replace(option, required=False, follows_frames=True, property=setting.property, clip=clip)
        yield option


def preset_of(param: Param) -> float:
    """Its default as a number, since a host's locale may misread the point in a default's text."""
    return 0 if param.default is None or math.isnan(param.default) else param.default


def table_option(function: Signature, index: int) -> Option:
    dtypes = {variant.input_dtypes[index] for variant in function.variants}
    lows, highs = zip(*map(_limits, dtypes), strict=True)
    is_integer = not any(dtype.is_float for dtype in dtypes)
    name = function.inputs[index].name
    return Option(name, "table", index, is_integer, is_list=True, required=True, low=max(lows), high=min(highs))


def solved_sizes(function: Signature, clips: Sequence[Stream], tables: Sequence[TensorArgument]) -> dict[str, str]:
    """By table, the size that its length gives: the first of its own that is still unknown."""
    known, solved = _sizes_from_clips(clips), {}
    for table in tables:
        if unknown := [size.name for size in function.sizes if size.name in table.shape and size.name not in known]:
            solved[table.name] = unknown[0]
            known.add(unknown[0])
    return solved


def size_options(
    function: Signature, clips: Sequence[Stream], result: Stream | None, solved: Sequence[str]
) -> Iterator[Option]:
    """For the sizes that no clip and no table's length gives."""
    taken = {each.name for group in (function.params, function.inputs, clips) for each in group}
    windows = {picture.window for clip in clips for picture in clip.pictures}
    if window := next((size for size in function.sizes if size.name in windows), None):
        name = "window_radius" if "radius" in taken else "radius"
        yield Option(name, "radius", preset=(window.typical or 3) // 2, low=0, high=_MAX_RADIUS)

    known = _sizes_from_clips(clips) | set(solved)
    free = {size.name: index for index, size in enumerate(function.sizes) if size.name not in known}
    sides = result.pictures[0].height_and_width[::-1] if result else ()
    for kind, side in zip(("width", "height"), sides, strict=False):
        if side in free:
            yield Option(side if kind in taken else kind, kind, free.pop(side), low=1, high=MAX_SIZE)
    for name, index in free.items():
        typical = function.sizes[index].typical
        yield Option(name, "size", index, required=typical is None, preset=typical or 0, low=0, high=MAX_SIZE)


def _sizes_from_clips(clips: Sequence[Stream]) -> set[str]:
    return {dimension for clip in clips for picture in clip.pictures for dimension in picture.tensor.shape}


def _clip_index(setting: Setting, clips: Sequence[Stream]) -> int:
    names = [clip.name for clip in clips]
    if setting.clip not in (None, *names):
        message = f"'{setting.param}' reads a property of '{setting.clip}', which is no clip"
        raise Error(message, f"choose from {', '.join(names)}")
    return names.index(setting.clip or names[0])


def _limits(dtype: DType) -> tuple[float, float]:
    return (-math.inf, math.inf) if dtype.is_float else dtype.limits


def _param_option(index: int, param: Param, setting: Setting, by_plane: bool) -> Option:
    low, high = _limits(param.dtype)
    low = low if setting.low is None else max(low, setting.low)
    high = high if setting.high is None else min(high, setting.high)
    if param.default is not None and (param.default < low or param.default > high):
        raise Error(f"the default of '{param.name}' is {param.default}, which is outside its range, {low} to {high}")
    preset = preset_of(param)
    is_integer, required = not param.dtype.is_float, param.default is None
    return Option(param.name, "param", index, is_integer, by_plane, required, preset, low, high, setting.description)
