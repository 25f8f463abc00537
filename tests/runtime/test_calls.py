import ctypes
import mmap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.runtime.client import BAD_PACKAGE, INVALID_ARGUMENT, OUT_OF_MEMORY, Failure, Library, tensor

pytestmark = pytest.mark.slow

LAYOUTS = {
    "dense": lambda array: array.reshape(-1)[:210].reshape(5, 6, 7),
    "padded": lambda array: array[:5, :6, :7],
    "reversed": lambda array: array[4::-1, 5::-1, 6::-1],
    "upside down": lambda array: array[:5, 5::-1, :7],
    "transposed": lambda array: array[:7, :5, :6].transpose(1, 2, 0),
    "stepped": lambda array: array[::3, :12:2, :14:2],
}


def numbered(*shape, dtype=np.float32):
    return (np.arange(np.prod(shape, dtype=int)) % 251).reshape(shape).astype(dtype)


@pytest.mark.parametrize("source", LAYOUTS)
@pytest.mark.parametrize("destination", LAYOUTS)
def test_host_tensors_have_any_strides_and_padding_is_left_alone(context, source, destination):
    for dtype in (np.int8, np.uint16, np.float32, np.float64):
        src = LAYOUTS[source](numbered(15, 15, 15, dtype=dtype))
        got, want = np.full((2, 15, 15, 15), 99, dtype)
        LAYOUTS[destination](want)[...] = src
        context("copy", src, LAYOUTS[destination](got))
        np.testing.assert_array_equal(got, want)


def test_an_input_may_be_broadcast_and_strides_may_be_null(context):
    src, dst = np.broadcast_to(numbered(3, 1), (2, 3, 4)), np.zeros((2, 3, 4), np.float32)
    context("copy", src, tensor(dst, strides=None, data=dst.ctypes.data - 64, byte_offset=64))
    np.testing.assert_array_equal(dst, src)


def test_an_empty_tensor_needs_no_data(context):
    empty = tensor(np.zeros((2, 0, 4), np.float32), data=None)
    context("copy", empty, empty)
    context("evens", np.zeros(0, np.int32), np.zeros(0, np.int32))  # the formula gives -1


def test_rows_may_lie_more_than_4_gib_apart(context):
    pitch = 2**32 + 64
    sparse = mmap.mmap(-1, pitch + 64, flags=mmap.MAP_PRIVATE | 0x4000)  # MAP_NORESERVE
    a = np.ndarray((2, 5), np.uint8, sparse, strides=(pitch, 1))
    dst = np.ndarray((2, 5), np.uint8, sparse, offset=32, strides=(pitch, 1))
    a[...] = numbered(2, 5) * 4
    context("mix", a, np.zeros((2, 5), np.uint8), 0.25, dst)
    np.testing.assert_array_equal(dst, numbered(2, 5) * 3)


def test_the_tensors_choose_the_variant_and_the_sizes(context):
    for dtype, shape in ((np.uint8, (3, 70)), (np.float32, (9, 2))):
        dst = np.zeros(shape, dtype)
        context("mix", np.full(shape, 10, dtype), np.full(shape, 13, dtype), 0.25, dst)
        assert (dst == (11 if dtype is np.uint8 else 10.75)).all()


def test_params_of_each_width_arrive(context):
    whole, part = np.zeros((), np.int64), np.zeros((), np.float64)
    params = ctypes.c_bool(True), ctypes.c_int8(-5), ctypes.c_int64(2**53 + 1), ctypes.c_double(1 / 3)
    context("scalars", np.array(100, np.int64), *params, whole, part)
    assert (int(whole), float(part)) == (2**53 + 96, 1 / 3)


def test_device_tensors_are_used_in_place_with_their_own_row_strides(context):
    image = numbered(6, 8)
    with context.resident(image) as resident:

        def region(view):
            offset = view.ctypes.data - image.ctypes.data
            return tensor(view, data=resident.data, byte_offset=offset, device_type=resident.device_type)

        left, right = image[::-1, :3], image[:, 4:7]
        context("mix", region(left), np.zeros((6, 3), np.float32), 0.5, region(right))
        right[...] = left / 2
        for view in (image, left, right, image[::2, 1:2]):
            fetched = np.zeros(view.shape, np.float32)
            context("tensor_copy", fetched, region(view))
            np.testing.assert_array_equal(fetched, view)


def test_channels_and_fields_of_one_image_do_not_count_as_overlapping(context):
    pixels = numbered(4, 5, 3)
    context("mix", pixels[..., 0], pixels[..., 0], 0.0, pixels[..., 2])
    np.testing.assert_array_equal(pixels[..., 2], numbered(4, 5, 3)[..., 0])
    frame = numbered(6, 5)
    context("mix", frame[::2], frame[::2], 0.0, frame[1::2])
    np.testing.assert_array_equal(frame[1::2], numbered(6, 5)[::2])


def test_every_real_overlap_is_refused(generated):
    random, memory = np.random.default_rng(0), np.zeros(400, np.uint8)

    def view():
        offset, strides = random.integers(180, 220), random.integers(-24, 25, 2)
        cells = [offset + y * strides[0] + x * strides[1] for y in range(3) for x in range(4)]
        return tensor(memory, ndim=2, shape=(3, 4), strides=strides, byte_offset=offset), set(cells)

    accepted = 0
    with Library(generated).open("cpu") as context:
        for _ in range(3000):
            (a, read), (dst, written) = view(), view()
            try:
                context("mix", a, a, 0.0, dst)
            except Failure as failure:
                assert "overlaps" in str(failure)
            else:
                accepted += 1
                assert len(written) == 12 and not read & written
    assert accepted > 50


_A = numbered(3, 4)
REFUSALS = [
    ("b", None, "'b' is null, and must point to a tensor"),
    ("b", tensor(_A, data=None), "'b' is float32[3, 4], but its data is null"),
    ("b", tensor(_A, shape=None), "'b' has an ndim of 2, but a null shape"),
    ("b", tensor(_A, ndim=-1), "'b' has an ndim of -1, which must be from 0 to 32"),
    ("b", tensor(_A[0]), "'b' has the shape [4], and must have 2 dimensions: [H, W]"),
    ("a", tensor(_A.astype(np.int16)), "'a' is int16, and must be uint8 or float32"),
    ("b", tensor(_A.astype(np.uint8)), "'b' is uint8, and must be float32 to go with the tensors before it"),
    ("b", tensor(_A, lanes=4), "'b' has a dtype that is not supported: code 2, 32 bits, 4 lanes"),
    ("b", tensor(numbered(3, 5)), "'b' has the shape [3, 5], and its axis 1 must be 4 (W, as in 'a')"),
    ("a", tensor(_A, shape=(-3, 4)), "'a' has the shape [-3, 4], and each extent must be from 0 to 2^40"),
    ("a", tensor(_A, shape=(2**40 + 1, 0)), "each extent must be from 0 to 2^40"),
    ("a", tensor(_A, shape=(2**31, 2**31)), "'a' is float32[2147483648, 2147483648], which is too large"),
    ("a", tensor(_A, strides=(2**61, 1)), "'a' has the strides [2305843009213693952, 1], which reach past the end"),
    ("a", tensor(_A, strides=(4, -(2**63))), "which reach past the end of memory"),
    ("a", tensor(_A, byte_offset=2), "'a' is misaligned: its address is 2 past a multiple of 4"),
    ("a", tensor(_A, byte_offset=2**64 - 4), "'a' has a byte_offset of 18446744073709551612, which reaches past"),
    ("a", tensor(_A, device_type=2), "'a' is on cuda:0, and must be in host memory"),
    ("a", tensor(_A, device_type=10, device_id=3), "'a' is on hip:3, and must be in host memory"),
    ("dst", {"strides": (0, 1)}, "'dst' overlaps itself, with the shape [3, 4] and strides [0, 1]"),
    ("dst", {"data": _A.ctypes.data}, "'dst' overlaps 'a', and must have memory of its own"),
]


@pytest.mark.parametrize(("name", "bad", "message"), REFUSALS, ids=[message for *_, message in REFUSALS])
def test_a_bad_argument_is_named_and_nothing_is_written(context, name, bad, message):
    dst = np.full((3, 4), 99, np.float32)
    given = {"a": _A, "b": _A + 1, "dst": dst, name: tensor(dst, **bad) if isinstance(bad, dict) else bad}
    with pytest.raises(Failure) as failure:
        context("mix", given["a"], given["b"], 0.5, given["dst"])
    assert message in str(failure.value)
    assert failure.value.status == INVALID_ARGUMENT
    assert (dst == 99).all() and (numbered(3, 4) == _A).all()


def test_a_dimension_must_agree_with_its_formula(context):
    for count in range(8):
        dst = np.zeros(max((count - 3) // 2 + 1, 0), np.int32)
        context("evens", numbered(count, dtype=np.int32), dst)
        assert list(dst) == list(range(1, count, 2))[: len(dst)]
    with pytest.raises(Failure, match=r"'dst' has the shape \[5\], and its axis 0 must be 4 \(.*N.*, with N=9\)"):
        context("evens", np.zeros(9, np.int32), np.zeros(5, np.int32))


def test_the_functions_own_conditions_are_checked_first(context):
    dst = np.full(5, 99, np.int32)
    with pytest.raises(Failure, match="'src'"):
        context("prefix", np.zeros(4, np.int32), dst)
    assert (dst == 99).all()


def test_a_device_tensor_needs_dense_rows(generated):
    with Library(generated).open("sim") as context, context.resident(numbered(4, 4)) as resident:
        transposed = tensor(numbered(4, 4).T, data=resident.data, device_type=resident.device_type)
        with pytest.raises(Failure, match="'a' has a last stride of 4, and in device memory that must be 1"):
            context("mix", transposed, resident, 0.5, numbered(4, 4))


def test_a_copy_needs_one_shape_and_type(context):
    with pytest.raises(Failure, match=r"'to' is float32\[4, 3\], and must be float32\[3, 4\] as 'from' is"):
        context("tensor_copy", numbered(4, 3), numbered(3, 4))


def test_a_context_outlives_running_out_of_memory(context):
    with pytest.raises(Failure, match="cannot allocate 4611686018427387904 bytes") as failure:
        context("tensor_alloc", tensor(_A, shape=(2**30, 2**30)))
    assert failure.value.status == OUT_OF_MEMORY
    dst = np.zeros_like(_A)
    context("mix", _A, _A, 0.5, dst)
    np.testing.assert_array_equal(dst, _A)


def test_nulls_are_refused_or_ignored(generated):
    library = Library(generated)
    with pytest.raises(Failure, match="'context' is null"):
        library.call("copy", None, _A, _A)
    assert library.export("context_open")(b"cpu", None, None) == INVALID_ARGUMENT
    library.export("context_close")(None)
    library.export("tensor_free")(None, None)


def test_two_packages_share_a_process_but_not_a_context(context, by_hand):
    with pytest.raises(Failure, match="must come from by_hand_context_open"):
        Library(by_hand).call("sum_rows", context.handle, _A, 0, np.zeros(3, np.float32))


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        (3, BAD_PACKAGE, "the code for gfx1031 has no kernel named sum_columns"),
        (5, INVALID_ARGUMENT, "the sizes are too large"),
        (6, INVALID_ARGUMENT, "row -1 of 3 is read"),
        (7, BAD_PACKAGE, "the host section asks for size 2, and has 2 to choose from"),
    ],
)
def test_a_failure_in_the_host_section_stops_the_call(by_hand, fault, status, message):
    sums = np.full(3, 99, np.float32)
    with Library(by_hand).open("sim") as context:
        with pytest.raises(Failure) as failure:
            context("sum_rows", _A, fault, sums)
        assert (failure.value.status, str(failure.value), list(sums)) == (status, message, [99] * 3)
        context("sum_rows", _A, 0, sums)
    assert list(sums) == [6, 22, 38]


@pytest.mark.parametrize("name", ["cpu", "sim:gfx1100"])
def test_threads_share_a_context(by_hand, name):
    def work(seed):
        a = numbered(1 + seed % 70, 40 + seed % 7)[:, ::2] + seed
        sums = np.zeros(len(a), np.float32)
        context("sum_rows", a, 0, sums)
        return np.array_equal(sums, a.sum(axis=1))

    with Library(by_hand).open(name) as context, ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(400)))
