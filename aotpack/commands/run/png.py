"""PNG files as upright [height, width, channels] arrays of uint8 or uint16.

Pillow would cut 16-bit colour down to 8 bits, so pypng, which is slower, takes that.
"""

import contextlib
import io
import struct
import zlib
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np
import png
from PIL import ExifTags, Image, UnidentifiedImageError

from aotpack.errors import Error
from aotpack.loading.values import Array

Chunk = tuple[bytes, bytes]

_DAMAGE = (OSError, ValueError, SyntaxError, struct.error, zlib.error, png.Error)
_COLOUR_SPACE = (b"cICP", b"iCCP", b"sRGB", b"gAMA", b"cHRM")
# By Exif's orientation: whether to swap the axes, and then the steps down and across.
_TURNS = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}


def read_png(path: Path) -> Array:
    try:
        data = path.read_bytes()
    except OSError as problem:
        raise Error(f"can't read {path}: {problem.strerror}") from None
    if not data.startswith(png.signature):
        raise Error(f"{path} is not a PNG file, whatever its name says", "save it again as PNG")
    try:
        with Image.open(io.BytesIO(data), formats=["PNG"]) as image:
            if (frames := getattr(image, "n_frames", 1)) > 1:
                raise Error(f"{path} is an animation of {frames} frames", "save one frame, or all of them as .npy")
            return _upright(_pixels(image, data), image)
    except (*_DAMAGE, Image.DecompressionBombError) as problem:
        reason = "its header is damaged" if isinstance(problem, UnidentifiedImageError) else problem
        raise Error(f"can't decode {path}: {reason}") from None


def read_colour_space(path: Path) -> list[Chunk]:
    """The chunks that say which colours the samples stand for, of a file that `read_png` takes."""
    try:
        leading = takewhile(lambda chunk: chunk[0] != b"IDAT", png.Reader(bytes=path.read_bytes()).chunks())
        return [chunk for chunk in leading if chunk[0] in _COLOUR_SPACE]
    except _DAMAGE as problem:
        raise Error(f"can't decode {path}: {problem}") from None


def encode_png(pixels: Array, colour_space: Sequence[Chunk] = ()) -> bytes:
    height, width, channels = pixels.shape
    plain, tagged = io.BytesIO(), io.BytesIO()
    if pixels.dtype == np.uint8:
        Image.fromarray(pixels[:, :, 0] if channels == 1 else pixels).save(plain, "PNG")
    else:
        writer = png.Writer(width, height, greyscale=channels < 3, alpha=channels % 2 == 0, bitdepth=16)
        writer.write_packed(plain, (row.astype(">u2").tobytes() for row in pixels))
    header, *rest = png.Reader(bytes=plain.getvalue()).chunks()
    png.write_chunks(tagged, [header, *colour_space, *rest])
    return tagged.getvalue()


def _upright(pixels: Array, image: Image.Image) -> Array:
    with contextlib.suppress(KeyError, *_DAMAGE):  # viewers ignore a damaged tag too
        swap, down, across = _TURNS[image.getexif()[ExifTags.Base.Orientation]]
        pixels = pixels.swapaxes(0, swap)[::down, ::across]
    return pixels


def _pixels(image: Image.Image, data: bytes) -> Array:
    if image.mode == "P":
        return np.asarray(image.convert("RGBA" if "transparency" in image.info else "RGB"))
    reader = png.Reader(bytes=data)
    width, height, rows, form = reader.read()
    dtype = np.uint16 if form["bitdepth"] == 16 else np.uint8
    is_cut = dtype is np.uint16 and form["planes"] > 1
    samples = list(rows) if is_cut else image.convert("L") if image.mode == "1" else image
    pixels = np.asarray(samples).astype(dtype).reshape(height, width, -1)
    if "transparent" not in form:
        return pixels
    # A grey or RGB file may name one colour as transparent, which is alpha in another form.
    opaque = np.iinfo(dtype).max
    key = np.array(form["transparent"]) * (opaque // (2 ** form["bitdepth"] - 1))
    return np.dstack([pixels, np.where((pixels == key).all(axis=-1), 0, opaque).astype(dtype)])
