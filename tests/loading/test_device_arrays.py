import gc

import numpy as np
import pytest

from aotpack.errors import ArgumentError, DeviceError
from aotpack.loading import load

SRC = np.arange(9 * 41, dtype=np.float32).reshape(9, 41)


@pytest.mark.parametrize(
    "key", [np.s_[...], np.s_[1:, 3:-1], np.s_[::-2], np.s_[4], np.s_[4, 5], np.s_[None, 2], np.s_[9:], np.s_[:, ::-3]]
)
def test_slices_mean_what_they_do_in_numpy(library, key):
    np.testing.assert_array_equal(library.upload(SRC)[key].download(), SRC[key], strict=True)


def test_functions_read_and_write_padded_misaligned_views_in_place(library):
    canvas = library.upload(np.zeros(500, np.float32))
    view = canvas.view((8, 37), strides=(53, 1), offset=3)
    assert library.scale(library.upload(SRC)[1:, 1:38], out=view) is view
    expected = np.zeros(500, np.float32)
    expected[3 : 3 + 8 * 53].reshape(8, 53)[:, :37] = SRC[1:, 1:38] * 2
    np.testing.assert_array_equal(canvas.download(), expected)


def test_host_and_device_arrays_mix(library):
    assert library.plus(library.upload(np.int32([1, 2])), [10, 20]).tolist() == [11, 22]
    assert library.ramp(out=library.empty((1, 2), "uint8")).download().tolist() == [[0, 1]]


def test_bad_views_are_refused(library):
    array = library.empty((4, 5), np.float32)
    for make, message in [
        (lambda: array.view((4, 5), offset=1), "reaches elements 1 to 20 of an allocation of 20"),
        (lambda: array.view((2, 5), (-5, 1)), "reaches elements -5 to 4"),
        (lambda: array.view((2, 5), (1,)), "2 dimensions and 1 strides"),
        (lambda: array[[0, 1]], "only by integers, slices"),
        (lambda: library.empty((-1,), "uint8"), "each dimension must be from 0"),
        (lambda: library.empty((1,), complex), "complex128, which isn't one of"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            make()


def test_an_array_belongs_to_the_load_that_made_it(specs):
    first, second = load(specs["scale"], "sim"), load(specs["scale"], "sim")
    array = first.upload(SRC)
    with pytest.raises(ArgumentError, match="'src' was made by another load"):
        second.scale(array)
    first.close()
    with pytest.raises(ArgumentError, match="closed"):
        array.download()


def test_memory_is_freed_with_the_last_view_or_by_close(specs):
    def over_half_of_the_device(library):
        return library.empty((40 << 30,), "uint8")

    library = load(specs["scale"], "sim")
    view = over_half_of_the_device(library)[5:7]
    with pytest.raises(DeviceError, match="allocate"):
        over_half_of_the_device(library)
    del view
    gc.collect()
    kept = over_half_of_the_device(library)
    library.close()
    with load(specs["scale"], "sim") as library:
        assert over_half_of_the_device(library).shape == kept.shape


def test_a_shape_is_one_integer_or_several(library):
    array = library.empty(3, "uint8")
    assert (array.shape, array.view(2).shape) == ((3,), (2,))
    for mistake, message in [
        (lambda: library.empty(None, "uint8"), "the shape is None, and must be an integer or a list of integers"),
        (lambda: library.empty([2.5], "uint8"), r"the shape is \[2.5\]"),
        (lambda: array.view([2], [1.0]), r"`strides` is \[1.0\]"),
        (lambda: array.view([2], offset="1"), "the offset is '1'"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            mistake()
