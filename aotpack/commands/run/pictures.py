"""Fits pictures, which are [height, width, channels], to a function's tensors and back."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aotpack.errors import Error
from aotpack.interface import formula
from aotpack.interface.dtypes import DType
from aotpack.interface.signature import Signature, Size, TensorArgument
from aotpack.loading.values import Array
from aotpack.plugins.pictures import find_streams

_KINDS = {1: "grey", 2: "grey with alpha", 3: "RGB", 4: "RGBA"}
_WIDTH = re.compile(r"(?:\w+_|[ios]|in|out|src|dst)?(?:w|width|x)(?:\d+|[io]|_\w+)?", re.I)
_FLOATS = (DType.FLOAT32, DType.FLOAT64, DType.FLOAT16)
_USE_NPY = "use a .npy file instead"


def channel_axis(tensor: TensorArgument, sizes: Sequence[Size]) -> int | None:
    """-1 for interleaved pixels, -3 for planes, None for a tensor that has only rows and columns."""
    if len(tensor.shape) < 2:
        raise Error(f"{_named(tensor)} has too few dimensions to be a picture", _USE_NPY)
    if len(tensor.shape) == 2:
        return None

    typical = {size.name: size.typical for size in sizes if size.typical is not None}
    names = [formula.size_names(dimension) for dimension in tensor.shape]
    is_width = [any(map(_WIDTH.fullmatch, used)) for used in names]
    if is_width[-1] != is_width[-2]:
        return -3 if is_width[-1] else -1
    could_be_channels = {
        axis: formula.evaluate(tensor.shape[axis], typical) in _KINDS
        for axis in (-1, -3)
        if names[axis] <= typical.keys()
    }
    if -1 in could_be_channels:
        return -1 if could_be_channels[-1] else -3
    if could_be_channels.get(-3):
        return -3
    raise Error(
        f"can't tell which dimension of {_named(tensor)} holds a picture's channels",
        f"name its width W, as in [H, W, C] or [N, H, W], or {_USE_NPY}",
    )


def window_axis(function: Signature, name: str) -> int | None:
    """The axis of an input that holds neighbouring frames."""
    if not function.video or name not in function.video.window:
        return None
    clips, _ = find_streams(replace(function, outputs=()), replace(function.video, result=None))
    return next(len(picture.batch) for clip in clips for picture in clip.pictures if picture.tensor.name == name)


def to_window(pixels: Array, tensor: TensorArgument, axis: int, sizes: Sequence[Size], origin: str) -> Array:
    """The picture as a clip of one frame, which repeats if the window has a fixed length."""
    frame = to_tensor(pixels, TensorArgument(f"a frame of {tensor.name}", tensor.shape[axis + 1 :]), sizes, origin)
    return np.broadcast_to(frame, (*[1] * axis, formula.constant(tensor.shape[axis]) or 1, *frame.shape))


def to_tensor(pixels: Array, tensor: TensorArgument, sizes: Sequence[Size], origin: str) -> Array:
    """The picture in the tensor's layout. Further leading dimensions are 1."""
    axis = channel_axis(tensor, sizes)
    height, width, channels = pixels.shape
    wanted = 1 if axis is None else formula.constant(tensor.shape[axis])
    pixels = _with_channels(pixels, wanted)
    array = pixels[:, :, 0] if axis is None else np.moveaxis(pixels, -1, axis)
    array = array.reshape((1,) * (len(tensor.shape) - array.ndim) + array.shape)
    fixed = map(formula.constant, tensor.shape)
    fits = all(needed in (None, extent) for needed, extent in zip(fixed, array.shape, strict=True))
    if array.size != pixels.size or not fits:
        raise Error(
            f"{origin} is {_KINDS[channels]}, {width} wide and {height} high, which doesn't fit {_named(tensor)}",
            "convert the picture, or give the tensor a shape such as [H, W, C] or [N, H, W]",
        )
    return array


def _with_channels(pixels: Array, wanted: int | None) -> Array:
    """Only where nothing is lost. Editors and optimisers store one picture as grey, as RGB or with a palette."""
    if wanted not in _KINDS:
        return pixels
    channels, opaque = pixels.shape[-1], np.iinfo(pixels.dtype).max
    colour = pixels[:, :, : 3 if channels > 2 else 1]
    alpha = pixels[:, :, -1:] if channels % 2 == 0 else np.full_like(colour[:, :, :1], opaque)
    if wanted > 2:
        colour = np.broadcast_to(colour, (*colour.shape[:2], 3))
    elif (colour == colour[:, :, :1]).all():
        colour = colour[:, :, :1]
    else:
        return pixels
    if wanted % 2 == 0:
        return np.dstack([colour, alpha])
    return colour if (alpha == opaque).all() else pixels


def to_dtype(array: Array, offered: Sequence[DType], name: str, origin: str) -> Array:
    """In the offered type that suits best. A float type holds 0 for black and 1 for white."""
    if DType(array.dtype.name) in offered:
        return array
    peak = int(np.iinfo(array.dtype).max)
    for dtype in _FLOATS:
        if dtype in offered:
            return (array / peak).astype(dtype.value)
    for dtype in offered:
        # 8 bits in uint16 could mean either range.
        if dtype.is_integer and dtype is not DType.UINT16 and dtype.holds(0, peak):
            return array.astype(dtype.value)
    if DType.BOOL in offered and np.isin(array, (0, peak)).all():
        return array.astype(bool)
    raise Error(
        f"{origin} has {array.itemsize * 8}-bit samples, and '{name}' is {' or '.join(map(str, offered))}",
        f"change the picture's depth or the tensor's type, or {_USE_NPY}",
    )


def check_writable(tensor: TensorArgument, sizes: Sequence[Size], offered: Sequence[DType]) -> None:
    """What can be known before the function runs."""
    channel_axis(tensor, sizes)
    if not {DType.UINT8, DType.UINT16, DType.BOOL, *_FLOATS}.intersection(offered):
        raise Error(f"'{tensor.name}' is {' or '.join(map(str, offered))}, which a PNG file can't hold", _USE_NPY)


def to_picture(array: Array, tensor: TensorArgument, sizes: Sequence[Size], float_depth: DType) -> Array:
    """The inverse of `to_tensor` and `to_dtype`. Floats outside 0 to 1 are clipped."""
    check_writable(tensor, sizes, [DType(array.dtype.name)])
    axis = channel_axis(tensor, sizes)
    pixels = array[:, :, None] if axis is None else np.moveaxis(array, axis, -1)
    if pixels.size == 0 or pixels.shape[-1] not in _KINDS or set(pixels.shape[:-3]) - {1}:
        raise Error(f"'{tensor.name}' came out as {list(array.shape)}, not one picture of 1 to 4 channels", _USE_NPY)
    pixels = pixels.reshape(pixels.shape[-3:])
    if pixels.dtype == bool:
        return pixels.astype(np.uint8) * np.uint8(255)
    if pixels.dtype.kind == "f":
        levels = np.nan_to_num(pixels.astype(np.float64)).clip(0, 1) * float_depth.limits[1]
        return np.asarray(np.rint(levels), float_depth.value)
    return pixels


def _named(tensor: TensorArgument) -> str:
    return f"{tensor.name}[{', '.join(tensor.shape)}]"
