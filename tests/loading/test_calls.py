from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from aotpack.errors import ArgumentError
from aotpack.loading import load

SRC = np.arange(35, dtype=np.float32).reshape(5, 7)


def test_arguments_go_in_order_or_by_name_and_have_defaults(library):
    np.testing.assert_array_equal(library.scale(SRC), SRC * 2, strict=True)
    np.testing.assert_array_equal(library.scale(SRC, 0.5, -3), SRC * 0.5 - 3)
    np.testing.assert_array_equal(library["scale"](shift=1, src=SRC), SRC * 2 + 1)


def unaligned(array):
    packed = np.zeros(array.shape, [("pad", np.uint8), ("value", array.dtype)])
    packed["value"] = array
    return packed["value"]


@pytest.mark.parametrize(
    "src",
    [
        SRC.T,
        SRC[::-1, ::-2],
        np.broadcast_to(SRC[0], (3, 7)),
        SRC.astype(">f4"),
        unaligned(SRC),
        SRC[:0],
        memoryview(SRC),
    ],
    ids=["transposed", "reversed", "broadcast", "big-endian", "unaligned", "empty", "buffer"],
)
def test_arrays_may_have_any_layout(library, src):
    np.testing.assert_array_equal(library.scale(src), np.asarray(src) * 2, strict=True)


def test_several_outputs_come_as_a_tuple(library):
    low, high = library.bounds([7, 3, 250])
    assert (low.shape, low.dtype, low, high) == ((), np.uint8, 3, 250)


def test_outputs_can_be_given(library):
    canvas = np.zeros((7, 10), np.float32)
    view = canvas[:, ::2].T
    assert library.scale(SRC, out=view) is view
    np.testing.assert_array_equal(canvas[:, ::2].T, SRC * 2)
    assert not canvas[:, 1::2].any()

    low, high = np.zeros((), np.uint8), np.zeros((), np.uint8)
    library.bounds([7, 3], out=(low, high))
    assert (low, high) == (3, 7)
    assert library.bounds([8, 9], high=high)[1] is high
    assert (low, high) == (3, 9)


def test_sizes_and_types_that_only_outputs_have_go_by_keyword(library):
    np.testing.assert_array_equal(library.ramp(W=3, T="uint8"), np.uint8([[0, 1, 2], [10, 11, 12]]), strict=True)
    np.testing.assert_array_equal(library.ramp(H=1, W=2, T=np.float32), np.float32([[0, 1]]), strict=True)
    assert library.ramp(out=np.empty((3, 1), np.uint8)).tolist() == [[0], [10], [20]]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_an_array_picks_the_generic_type(library, dtype):
    np.testing.assert_array_equal(library.copy(dtype([1, 200])), dtype([1, 200]), strict=True)


def test_bfloat16_travels_as_its_bits(library):
    assert library.widen(np.uint16([0x3F80, 0xC040])).tolist() == [1, -3]
    assert library.widen([1, 1 + 2**-8, 1 + 3 * 2**-8]).tolist() == [1, 1, 1 + 2**-6]
    np.testing.assert_array_equal(library.copy([1, -3], T="bfloat16"), np.uint16([0x3F80, 0xC040]), strict=True)


def test_params_of_each_kind_arrive_whole(library):
    results = library.params(True, 2**64 - 1, 0.1, np.int64(-32768))
    assert [result.item() for result in results] == [True, 2**64 - 1, 0.1, -32768]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: f.scale(), r"scale\(\) needs 'src'\n  it is scale\(src, gain=2.0, shift=0\) -> dst"),
        (lambda f: f.scale(SRC, 1, 2, 3), "at most 3 arguments"),
        (lambda f: f.scale(SRC, gian=1), "no argument 'gian'\n  did you mean 'gain'"),
        (lambda f: f.scale(SRC, src=SRC), "got 'src' twice"),
        (lambda f: f.scale(SRC.astype(np.float64)), "'src' is float64, and must be float32"),
        (lambda f: f.scale(list(SRC.astype(np.float64))), "'src' is float64, and must be float32"),
        (lambda f: f.scale(SRC[0]), r"'src' has shape \[7\], and must be \[H, W\]"),
        (lambda f: f.scale("photo.png"), "'src' is a str"),
        (lambda f: f.scale([[1], [1, 2]]), "rows of different lengths"),
        (lambda f: f.scale([[2**24 + 1]]), "16777217, which float32 can't hold exactly"),
        (lambda f: f.bounds([1, 256]), "an element of 'src' is 256, and must be a whole number from 0 to 255"),
        (lambda f: f.bounds([0.5]), "is 0.5, and must be a whole number"),
        (lambda f: f.scale(SRC, shift=128), "'shift' is 128, and must be a whole number from -128 to 127"),
        (lambda f: f.scale(SRC, shift=float("nan")), "'shift' is nan"),
        (lambda f: f.scale(SRC, gain=1e39), "float32 ends at 3.40282e"),
        (lambda f: f.scale(SRC, gain="2"), "'gain' is a str"),
        (lambda f: f.scale(SRC, H=4), "H is given as 4, but is 5 in 'src'"),
        (lambda f: f.scale(SRC, out=np.broadcast_to(SRC, SRC.shape)), "must be writable"),
        (lambda f: f.scale(SRC, out=SRC.astype(np.int32)), "'dst' is int32, and must be float32"),
        (lambda f: f.bounds([1], out=np.zeros((), np.uint8)), "has 2 outputs, and `out` has 1"),
        (lambda f: f.ramp(T="uint8"), "no input gives the size W"),
        (lambda f: f.ramp(W=-1, T="uint8"), "W is -1"),
        (lambda f: f.ramp(W=2**40, H=2**40, T="uint8"), "doesn't fit in memory"),
        (lambda f: f.ramp(W=3), "no array tells whether T is uint8 or float32"),
        (lambda f: f.ramp(W=3, T="int8"), "T is int8, and must be uint8 or float32"),
        (lambda f: f.ramp(W=3, T="pixel"), "T is 'pixel', which isn't one of"),
        (lambda f: f.copy(np.int8([1])), "must be uint8 or uint16 or bfloat16 or float32"),
        # These two are the C API's own.
        (lambda f: f.plus([1, 2], [1, 2, 3]), r"'b' has the shape \[3\], and its axis 0 must be 2"),
        (lambda f: f.scale(SRC, out=SRC), "'dst' overlaps 'src'"),
    ],
)
def test_a_bad_call_says_what_is_wrong(library, call, message):
    with pytest.raises(ArgumentError, match=message):
        call(library)


def test_a_misspelt_function_gets_a_suggestion(library):
    with pytest.raises(AttributeError, match="no function 'scael'; did you mean 'scale'"):
        library.scael  # noqa: B018


def test_threads_may_call_at_once(library):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda gain: library.scale(SRC, gain), range(100)))
    np.testing.assert_array_equal(results, [SRC * gain for gain in range(100)])


def test_no_name_of_the_users_or_of_ours_is_out_of_reach(write_specs):
    awkward = """
        inputs: {self: "int32[N]", out: "int32[N]"}
        params: {lambda: {dtype: int32}}
        compute: sum[i] = self[i] + 10 * out[i] + 100 * lambda
    """
    plain = 'inputs: {a: "int32[N]"}\ncompute: out[i] = -a[i]'
    with load(write_specs(close=awkward, device=plain, open=plain, upload=plain), "cpu") as library:
        assert list(library) == ["close", "device", "open", "upload"]
        assert library.close(self=[1], out=[2], lambda_=3).tolist() == [321]
        assert library.close([1], [2], sum=np.int32([0]), **{"lambda": 4}).tolist() == [421]
        assert library.device([1], out=np.int32([0])).tolist() == library.open([1]).tolist() == [-1]
        assert type(library).device(library) == "cpu"
        assert library.upload(type(library).upload(library, np.int32([5]))).tolist() == [-5]
    with pytest.raises(ArgumentError, match="closed"):
        library.open([1])
