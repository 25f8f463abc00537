import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from aotpack.commands.run import pictures
from aotpack.commands.run.png import encode_png, read_colour_space, read_png
from aotpack.errors import Error
from aotpack.interface.dtypes import DType
from aotpack.interface.signature import Signature, Size, TensorArgument
from aotpack.interface.video import Clip, Video

RNG = np.random.default_rng(0)
RGB = RNG.integers(0, 256, (5, 7, 3), np.uint8)


def tensor(shape):
    return TensorArgument("t", tuple(shape.split(", ")))


def deep_png(pixels):
    """A 16-bit file whose rows use the Sub filter, which encode_png doesn't."""
    height, width, channels = pixels.shape
    data = pixels.astype(">u2").view(np.uint8)
    rows = np.diff(data, axis=1, prepend=np.uint8(0)).reshape(height, -1)
    packed = zlib.compress(b"".join(b"\1" + row.tobytes() for row in rows))
    return png(width, height, 16, [0, 4, 2, 6][channels - 1], b"IDAT" + packed[:9], b"IDAT" + packed[9:])


def png(width, height, bits, colour_type, *body, interlaced=False):
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", width, height, bits, colour_type, 0, 0, interlaced), *body, b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_16_bit_files_keep_every_bit(tmp_path, channels):
    pixels, path = RNG.integers(0, 65536, (5, 7, channels), np.uint16), tmp_path / "deep.png"
    path.write_bytes(deep_png(pixels))
    np.testing.assert_array_equal(read_png(path), pixels, strict=True)
    path.write_bytes(encode_png(pixels[::-1]))
    np.testing.assert_array_equal(read_png(path), pixels[::-1], strict=True)


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_8_bit_files_agree_with_pillow(tmp_path, mode):
    pixels, path = RNG.integers(0, 256, (5, 7, len(mode)), np.uint8), tmp_path / "plain.png"
    path.write_bytes(encode_png(pixels))
    with Image.open(path) as image:
        assert (image.mode, image.tobytes()) == (mode, pixels.tobytes())
    np.testing.assert_array_equal(read_png(path), pixels, strict=True)


def test_palettes_and_single_bits_are_read_as_the_colours_they_stand_for(tmp_path):
    path, image = tmp_path / "small.png", Image.frombytes("P", (2, 1), b"\1\0")
    image.putpalette([10, 20, 30, 40, 50, 60])
    image.save(path)
    assert read_png(path).tolist() == [[[40, 50, 60], [10, 20, 30]]]
    image.save(path, transparency=0)
    assert read_png(path).tolist() == [[[40, 50, 60, 255], [10, 20, 30, 0]]]
    Image.frombytes("1", (2, 1), b"\x80").save(path)
    assert read_png(path).tolist() == [[[255], [0]]]


@pytest.mark.parametrize(("bits", "row"), [(2, b"\x1b"), (4, b"\x05\xaf"), (8, b"\x00\x55\xaa\xff")])
def test_grey_of_few_bits_spans_black_to_white_and_a_colour_key_is_alpha(tmp_path, bits, row):
    path, data = tmp_path / "grey.png", b"IDAT" + zlib.compress(b"\0" + row)
    path.write_bytes(png(4, 1, bits, 0, data))
    assert read_png(path).ravel().tolist() == [0, 85, 170, 255]
    path.write_bytes(png(4, 1, bits, 0, b"tRNS" + struct.pack(">H", (2**bits - 1) // 3), data))
    assert read_png(path).tolist() == [[[0, 255], [85, 0], [170, 255], [255, 255]]]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_interlaced_files_are_put_in_order(tmp_path, channels, dtype):
    pixels, path = RNG.integers(0, np.iinfo(dtype).max, (9, 11, channels), dtype), tmp_path / "adam7.png"
    passes = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2), (1, 2, 0, 1)]
    stored = pixels.astype(pixels.dtype.newbyteorder(">"))
    rows = b"".join(b"\0" + row.tobytes() for y, down, x, across in passes for row in stored[y::down, x::across])
    form = 8 * pixels.itemsize, [0, 4, 2, 6][channels - 1]
    path.write_bytes(png(11, 9, *form, b"IDAT" + zlib.compress(rows), interlaced=True))
    np.testing.assert_array_equal(read_png(path), pixels, strict=True)


@pytest.mark.parametrize("saved", ["L", "LA", "P", "RGB", "RGBA"])
@pytest.mark.parametrize("wanted", ["L", "LA", "RGB", "RGBA"])
def test_a_grey_picture_is_the_same_however_it_was_saved(tmp_path, saved, wanted):
    grey, path = Image.fromarray(RGB[:, :, 0]), tmp_path / "grey.png"
    grey.convert(saved).save(path)
    array = pictures.to_tensor(read_png(path), tensor(f"H, W, {len(wanted)}"), [], "grey.png")
    assert array.tobytes() == grey.convert(wanted).tobytes()


def test_files_that_are_not_one_whole_png_are_refused(tmp_path):
    path, image = tmp_path / "bad.png", Image.fromarray(RGB)
    deep = deep_png(RGB.astype(np.uint16) * 251)
    for write, message in [
        (lambda: None, "can't read"),
        (lambda: image.save(path, "JPEG"), "is not a PNG file"),
        (lambda: image.save(path, save_all=True, append_images=[image.rotate(90)]), "animation of 2 frames"),
        (lambda: path.write_bytes(deep[:20]), "can't decode"),
        (lambda: path.write_bytes(deep[:120]), "can't decode"),
        (lambda: (image.save(path), path.write_bytes(path.read_bytes()[:90])), "can't decode"),
    ]:
        write()
        with pytest.raises(Error, match=message):
            read_png(path)


@pytest.mark.parametrize(
    ("shape", "typical", "expected"),
    [
        ("H, W, C", {"C": 64}, RGB),
        ("R, S, 3", {}, RGB),
        ("R, S, K", {"K": 4}, RGB),
        ("N, H, W, C", {}, RGB[None]),
        ("N, H, W", {"W": 3}, RGB.transpose(2, 0, 1)),
        ("N, 2 * OH, 2 * OW", {}, RGB.transpose(2, 0, 1)),
        ("N, R, C", {"C": 1920}, RGB.transpose(2, 0, 1)),
        ("3, R, S", {}, RGB.transpose(2, 0, 1)),
        ("N, C, H, W", {}, RGB.transpose(2, 0, 1)[None]),
    ],
)
def test_colour_is_laid_out_as_the_shape_suggests(shape, typical, expected):
    sizes = [Size(name, value, 1) for name, value in typical.items()]
    np.testing.assert_array_equal(pictures.to_tensor(RGB, tensor(shape), sizes, "a.png"), expected, strict=True)
    np.testing.assert_array_equal(pictures.to_picture(expected, tensor(shape), sizes, DType.UINT8), RGB, strict=True)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ("H, W", r"a.png is RGB, 7 wide and 5 high, which doesn't fit t\[H, W\]"),
        ("H, W, 2", "doesn't fit"),
        ("N, 5, 8", "doesn't fit"),
        ("2, H, W, C", "doesn't fit"),
        ("N", "too few dimensions"),
        ("A, B, C", "can't tell which dimension"),
    ],
)
def test_a_picture_that_does_not_fit_is_refused(shape, message):
    with pytest.raises(Error, match=message):
        pictures.to_tensor(RGB, tensor(shape), [], "a.png")


def test_only_opaque_alpha_comes_and_goes():
    rgba = pictures.to_tensor(RGB, tensor("H, W, 4"), [], "a.png")
    np.testing.assert_array_equal(rgba, np.dstack([RGB, np.full((5, 7), 255)]))
    np.testing.assert_array_equal(pictures.to_tensor(rgba, tensor("H, W, 3"), [], "a.png"), RGB)
    rgba[0, 0, 3] = 254
    with pytest.raises(Error, match="is RGBA"):
        pictures.to_tensor(rgba, tensor("H, W, 3"), [], "a.png")


def test_samples_take_the_type_that_suits():
    def converted(array, *offered):
        result = pictures.to_dtype(array, list(map(DType, offered)), "t", "a.png")
        return result.dtype.name, result.tolist()

    assert converted(np.uint16([0, 65535]), "uint8", "float32", "uint16") == ("uint16", [0, 65535])
    assert converted(np.uint16([0, 65535]), "uint8", "float32") == ("float32", [0, 1])
    assert converted(np.uint8([0, 255]), "int32") == ("int32", [0, 255])
    assert converted(np.uint8([0, 255]), "bool") == ("bool", [False, True])
    for array, offered in [(np.uint16([1]), "uint8"), (np.uint8([1]), "uint16"), (np.uint8([1]), "bool")]:
        with pytest.raises(Error, match=f"-bit samples, and 't' is {offered}"):
            converted(array, offered)


def test_floats_are_written_from_black_to_white():
    values = np.float32([[-1, 0.5, 1, 7, np.nan]])
    assert pictures.to_picture(values, tensor("H, W"), [], DType.UINT8).ravel().tolist() == [0, 128, 255, 255, 0]


@pytest.mark.parametrize(
    ("array", "shape", "message"),
    [
        (np.zeros((16, 2, 2), np.uint8), "N, H, W", "not one picture"),
        (np.zeros((2, 2, 2, 3), np.uint8), "N, H, W, C", "not one picture"),
        (np.zeros((0, 2), np.uint8), "H, W", "not one picture"),
        (np.zeros((2, 2), np.int32), "H, W", "int32, which a PNG file can't hold"),
    ],
)
def test_what_is_not_a_picture_is_not_written(array, shape, message):
    with pytest.raises(Error, match=message):
        pictures.to_picture(array, tensor(shape), [], DType.UINT8)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_read_the_way_up_that_viewers_show_it(tmp_path, orientation):
    path, exif = tmp_path / "turned.png", Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(RGB).save(path, exif=exif)
    with Image.open(path) as image:
        upright = np.asarray(ImageOps.exif_transpose(image))
    np.testing.assert_array_equal(read_png(path), upright, strict=True)
    path.write_bytes(encode_png(RGB.astype(np.uint16) * 257, [(b"eXIf", exif.tobytes().removeprefix(b"Exif\0\0"))]))
    np.testing.assert_array_equal(read_png(path), upright.astype(np.uint16) * 257, strict=True)


def test_a_damaged_orientation_is_ignored(tmp_path):
    (tmp_path / "odd.png").write_bytes(encode_png(RGB, [(b"eXIf", b"MM\0")]))
    np.testing.assert_array_equal(read_png(tmp_path / "odd.png"), RGB)


def test_a_colour_profile_goes_from_file_to_file(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "in.png", icc_profile=b"wide gamut")
    (tmp_path / "out.png").write_bytes(encode_png(RGB, read_colour_space(tmp_path / "in.png")))
    with Image.open(tmp_path / "out.png") as image:
        assert image.info["icc_profile"] == b"wide gamut"


def window(pixels, shape, clips=()):
    function = Signature("f", (), (tensor(shape),), (), (), (), Video(clips=clips, window=("t",)))
    return pictures.to_window(pixels, tensor(shape), pictures.window_axis(function, "t"), [], "a.png")


def test_a_picture_is_one_frame_of_a_window():
    grey, planes = RGB[:, :, :1].repeat(3, axis=2), RGB.transpose(2, 0, 1)
    np.testing.assert_array_equal(window(grey, "F, H, W"), planes[:1], strict=True)
    np.testing.assert_array_equal(window(grey, "3, H, W"), planes[[0, 0, 0]], strict=True)
    np.testing.assert_array_equal(window(RGB, "F, H, W, 3"), RGB[None], strict=True)
    np.testing.assert_array_equal(window(RGB, "F, C, H, W", (Clip("c", ("t",), "rgb"),)), planes[None], strict=True)
    for shape in ("F, H, W", "3, H, W", "N, F, H, W"):
        with pytest.raises(Error, match=r"is RGB, 7 wide and 5 high, which doesn't fit a frame of t\[H, W\]"):
            window(RGB, shape)
