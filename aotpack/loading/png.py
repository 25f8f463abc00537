"""PNG files as [height, width, channels] arrays of uint8 or uint16.

Pillow holds 16 bits only for grey, and silently cuts colour down to 8, so 16-bit colour takes a way round.
"""

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from aotpack.errors import Error
from aotpack.loading.values import Array

_MAGIC = b"\x89PNG\r\n\x1a\n"
_HEADER = struct.Struct(">IIBBBBB")  # width, height, bits, colour type, compression, filter, interlace
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by channels


def read_png(path: Path) -> Array:
    try:
        data = path.read_bytes()
    except OSError as problem:
        raise Error(f"can't read {path}: {problem.strerror}") from None
    if not data.startswith(_MAGIC):
        raise Error(f"{path} is not a PNG file, whatever its name says", "save it again as PNG")
    try:
        with Image.open(io.BytesIO(data), formats=["PNG"]) as image:
            if (frames := getattr(image, "n_frames", 1)) > 1:
                raise Error(f"{path} is an animation of {frames} frames", "save one frame, or all of them as .npy")
            return _with_colour_key(_pixels(image, data), data)
    except (OSError, ValueError, SyntaxError, struct.error, Image.DecompressionBombError) as problem:
        reason = "its header is damaged" if isinstance(problem, UnidentifiedImageError) else problem
        raise Error(f"can't decode {path}: {reason}") from None


def write_png(path: Path, pixels: Array) -> None:
    height, width, channels = pixels.shape
    if pixels.dtype == np.uint8:
        encoded = io.BytesIO()
        Image.fromarray(pixels[:, :, 0] if channels == 1 else pixels).save(encoded, "PNG")
        data = encoded.getvalue()
    else:
        rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
        header = _HEADER.pack(width, height, 16, _COLOUR_TYPES[channels], 0, 0, 0)
        data = _MAGIC + _chunk(b"IHDR", header) + _chunk(b"IDAT", zlib.compress(rows)) + _chunk(b"IEND", b"")
    try:
        path.write_bytes(data)
    except OSError as problem:
        raise Error(f"can't write {path}: {problem.strerror}") from None


def _pixels(image: Image.Image, data: bytes) -> Array:
    width, height, bits, colour_type, _, _, interlace = _HEADER.unpack(next(_chunks(data))[1])
    if bits == 16 and colour_type != _COLOUR_TYPES[1]:
        compressed = b"".join(body for kind, body in _chunks(data) if kind == b"IDAT")

        def decoded(raw_mode: str) -> Array:
            return np.asarray(Image.frombytes(image.mode, image.size, compressed, "zip", raw_mode, interlace))

        if colour_type == _COLOUR_TYPES[2]:
            return decoded("RGBA").view(">u2").astype(np.uint16)
        # Told that the samples are little-endian, Pillow keeps the other byte of each.
        high, low = decoded(f"{image.mode};16B"), decoded(f"{image.mode};16L")
        return np.asarray(high.astype(np.uint16) << 8 | low)
    if image.mode == "P":
        image = image.convert("RGBA" if "transparency" in image.info else "RGB")
    elif image.mode == "1":
        image = image.convert("L")
    return np.asarray(image).astype(np.uint16 if bits == 16 else np.uint8).reshape(height, width, -1)


def _with_colour_key(pixels: Array, data: bytes) -> Array:
    """A grey or RGB file may name one colour as transparent, which is alpha in another form."""
    chunks = dict(_chunks(data))
    _, _, bits, colour_type, *_ = _HEADER.unpack(chunks[b"IHDR"])
    if b"tRNS" not in chunks or colour_type not in (_COLOUR_TYPES[1], _COLOUR_TYPES[3]):
        return pixels
    opaque = np.iinfo(pixels.dtype).max
    key = np.frombuffer(chunks[b"tRNS"], ">u2") * (opaque // (2**bits - 1))
    return np.dstack([pixels, np.where((pixels == key).all(axis=-1), 0, opaque).astype(pixels.dtype)])


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = len(_MAGIC)
    while position + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, position)
        yield kind, data[position + 8 : position + 8 + size]
        position += size + 12


def _chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
