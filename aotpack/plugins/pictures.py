"""Decides which of a function's tensors are pictures, and how each holds its planes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from aotpack.errors import Error
from aotpack.interface.formula import constant, differs_by_a_margin, size_names
from aotpack.interface.signature import Signature, TensorArgument
from aotpack.interface.video import Clip, Video

_MOST_PROPERTY_VALUES = 1 << 16


@dataclass(frozen=True)
class Picture:
    """A tensor of a clip or of the result. The layouts are those of runtime/plugins/filter.h."""

    tensor: TensorArgument
    layout: str
    plane: int = 0
    has_window: bool = False

    @property
    def _first_axis(self) -> int:
        return -3 if self.layout in ("stacked", "packed") else -2

    @property
    def height_and_width(self) -> tuple[str, ...]:
        return self.tensor.shape[-3:-1] if self.layout == "packed" else self.tensor.shape[-2:]

    @property
    def channels(self) -> int | None:
        """None where any number will do."""
        axis = {"stacked": -3, "packed": -1}.get(self.layout)
        return 1 if axis is None else constant(self.tensor.shape[axis])

    @property
    def window(self) -> str | None:
        return self.tensor.shape[self._first_axis - 1] if self.has_window else None

    @property
    def batch(self) -> tuple[str, ...]:
        return self.tensor.shape[: self._first_axis - self.has_window]


@dataclass(frozen=True)
class Stream:
    """A clip or the result."""

    name: str
    family: str
    pictures: tuple[Picture, ...]

    @property
    def planes(self) -> int | None:
        first = self.pictures[0]
        return None if first.layout == "each" else len(self.pictures) if first.layout == "one" else first.channels


def find_streams(function: Signature, video: Video) -> tuple[tuple[Stream, ...], Stream | None]:
    """The clips, and the result."""
    clips = video.clips or tuple(_guess(tensor.name, tensor, video) for tensor in function.inputs if tensor.is_picture)
    if not clips:
        raise Error("it has no input that is a picture", "give one the shape [H, W], or list it under `video: clips:`")
    result = video.result or _guess_result(function, video)
    by_plane = not any(clip.family for clip in (*clips, result) if clip)
    if stray := [name for name in video.window if not any(name in clip.tensors for clip in clips)]:
        raise Error(f"'{stray[0]}' has a window of frames, and is in no clip", "list it under `video: clips:`")
    streams = tuple(_stream(clip, function.inputs, by_plane, video) for clip in clips)
    made = _stream(result, function.outputs, by_plane, video) if result else None
    placed = {*(result.tensors if result else ()), *dict(video.properties)}
    for tensor in function.outputs:
        if tensor.name not in placed and _is_as_large_as_a_picture(tensor, (*streams, made) if made else streams):
            raise Error(
                f"its output '{tensor.name}' is [{', '.join(tensor.shape)}], and is not in the result",
                "take it out of `outputs`, or list it under `video: properties:` to have its values on each frame",
            )
    return streams, made


def guess_aspect(clips: Sequence[Stream], result: Stream | None) -> str:
    """Whether the result's shape is that of a resize, of a turn, or of a crop, a border or a stack of clips."""
    old, new = (stream.pictures[0].height_and_width for stream in (clips[0], result or clips[0]))
    if new != old and list(map(size_names, new)) == list(map(size_names, old[::-1])) and any(map(size_names, old)):
        return "turn"
    is_stack = len(clips) > 1 and all(size_names(a) == size_names(b) for a, b in zip(old, new, strict=True))
    return "keep" if new == old or is_stack or all(map(differs_by_a_margin, old, new)) else "scale"


def _is_as_large_as_a_picture(tensor: TensorArgument, streams: Sequence[Stream]) -> bool:
    """As [H, W, 2] and [H * W] are, though neither could be a result."""
    names = frozenset[str]().union(*map(size_names, tensor.shape))
    sides = (picture.height_and_width for stream in streams for picture in stream.pictures)
    return (
        tensor.is_picture
        or any(all(size_names(side) & names for side in pair) for pair in sides)
        or math.prod(constant(dimension) or 1 for dimension in tensor.shape) > _MOST_PROPERTY_VALUES
    )


def _guess(name: str, tensor: TensorArgument, video: Video) -> Clip:
    is_stacked = len(tensor.shape) >= 3 + (tensor.name in video.window) and constant(tensor.shape[-3]) == 3
    return Clip(name, (tensor.name,), "any" if is_stacked or tensor.is_packed else None)


def _guess_result(function: Signature, video: Video) -> Clip | None:
    properties = dict(video.properties)
    pictures = [tensor for tensor in function.outputs if tensor.is_picture and tensor.name not in properties]
    names = tuple(tensor.name for tensor in pictures)
    if len(pictures) <= 1:
        return _guess("result", pictures[0], video) if pictures else None
    if len(pictures) == 3 and any(clip.family for clip in video.clips):
        return Clip("result", names, "any")
    raise Error(
        f"its outputs {', '.join(names)} are all pictures, and a filter gives one clip",
        "say how they make one under `video:`, with `clips:` and `result:`, or drop some",
    )


def _stream(clip: Clip, tensors: Sequence[TensorArgument], by_plane: bool, video: Video) -> Stream:
    by_name = {tensor.name: tensor for tensor in tensors}
    pictures = []
    for plane, name in enumerate(clip.tensors):
        if by_plane:
            layout = "each"
        elif len(clip.tensors) > 1 or clip.family in (None, "gray"):
            layout = "one"
        else:
            layout = "packed" if by_name[name].is_packed else "stacked"
        pictures.append(_checked(Picture(by_name[name], layout, plane, name in video.window)))
    return Stream(clip.name, clip.family or ("any" if by_plane else "gray"), tuple(pictures))


def _checked(picture: Picture) -> Picture:
    shape = picture.tensor.shape
    declared = f"'{picture.tensor.name}' has the shape [{', '.join(shape)}]"
    needed = ["F"] * picture.has_window + {"stacked": [*"3HW"], "packed": [*"HW3"]}.get(picture.layout, [*"HW"])
    if len(shape) < len(needed) or (picture.layout == "stacked" and picture.channels not in (None, 3, 4)):
        raise Error(f"{declared}, and must be [{', '.join(needed)}]")
    if fixed := [dimension for dimension in picture.batch if constant(dimension) not in (None, 1)]:
        hint = "for neighbouring frames, list it under `video: window:`"
        raise Error(f"{declared}, and a frame has nothing to fill the axis of {fixed[0]}", hint)
    if picture.window is not None and not picture.window.isidentifier() and not constant(picture.window):
        raise Error(f"{declared}, and its window of frames must be a size alone, or a number from 1")
    return picture
