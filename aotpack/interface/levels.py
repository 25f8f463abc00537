"""What a function's pictures mean to callers other than plugins: their depth, and the params that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass

from aotpack.interface.dtypes import DType
from aotpack.interface.signature import Signature
from aotpack.interface.video import Video

_IN_FLOATS = {"peak": 1, "result_peak": 1, "neutral": 0, "black": 0, "white": 1, "chroma_span": 1}
_AT_8_BITS = {"neutral": 128, "black": 16, "white": 235, "chroma_span": 224}  # of limited range


@dataclass(frozen=True)
class Level:
    """A param that a plugin sets from the samples of a picture."""

    picture: str
    follows: bool  # whether the picture's type outranks the default, even with no depth given
    in_floats: int
    by_depth: tuple[int, ...]  # from 8 bits to 16

    def value(self, dtypes: Mapping[str, DType], bits: int | None) -> int | None:
        """None where the param's default stands."""
        dtype = dtypes[self.picture]
        if not self.follows and bits is None:
            return None
        if dtype is DType.UINT16:
            return self.by_depth[(bits if bits and bits > 8 else 16) - 8]
        return self.by_depth[0] if dtype is DType.UINT8 else self.in_floats if dtype.is_float else None


def pictures_of(function: Signature) -> tuple[list[str], list[str]]:
    """The inputs that are clips' pictures, in the clips' order, and the outputs that are the result's."""
    video = function.video or Video()
    clips = [name for clip in video.clips for name in clip.tensors]
    outputs = (tensor for tensor in function.outputs if tensor.name not in dict(video.properties))
    return (
        clips or [tensor.name for tensor in function.inputs if tensor.is_picture],
        list(video.result.tensors) if video.result else [tensor.name for tensor in outputs if tensor.is_picture],
    )


def levels_of(function: Signature) -> dict[str, Level]:
    """By the param's name. They are those of a frame with no tags, which has full range only if it's RGB."""
    video = function.video or Video()
    clips, results = pictures_of(function)
    facts = video.all_facts
    is_full = bool(video.clips) and video.clips[0].family == "rgb"
    levels = {}
    for param in function.params:
        if (fact := facts.get(param.name, "")) not in _IN_FLOATS or not clips or param.dtype.bits < 32:
            continue
        of_result = fact == "result_peak" and bool(results)
        picture, fixed = (results[0], video.bits) if of_result else (clips[0], None)
        is_generic = len({function.dtypes_in(variant)[picture] for variant in function.variants}) > 1
        by_depth = (_level(fact, bits, is_full) for bits in (8, *(fixed or each for each in range(9, 17))))
        levels[param.name] = Level(picture, is_generic or param.default is None, _IN_FLOATS[fact], tuple(by_depth))
    return levels


def _level(fact: str, bits: int, is_full: bool) -> int:
    if fact == "neutral" or (fact in _AT_8_BITS and not is_full):
        return _AT_8_BITS[fact] << bits - 8
    return _IN_FLOATS[fact] * ((1 << bits) - 1)
