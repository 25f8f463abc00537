import numpy as np
import pytest

from tests.support.filters import PICTURE, load_rolled, spec, trace
from tests.support.schedules import assert_right


def stored(dtype, weight):
    """Data chooses where its sums are read, so they reach memory."""
    sums = f"sums[y, x] +=! a[y, x + k] * {weight} {PICTURE}, k in 257"
    return spec(f"{dtype}[H, W]", sums, "b[y, x] = sums[y, x + a[y, x]] + sums[y - 1, x]", edges="clamp")


BYTES = {"fills_uint16": ("uint8", 1, 2), "past_uint16": ("uint8", 2, 4), "past_int16": ("int8", 1, 4)}


@pytest.mark.parametrize("name", BYTES)
def test_an_intermediate_takes_only_the_bytes_that_its_values_need(tmp_path, name):
    dtype, weight, size = BYTES[name]
    assert trace(tmp_path, stored(dtype, weight)).scratch_bytes == size * 1080 * 1920


@pytest.mark.slow
def test_its_least_and_greatest_values_are_kept(tmp_path):
    specs = {name: stored(dtype, weight) for name, (dtype, weight, _) in BYTES.items()}
    with load_rolled(tmp_path, specs) as functions:
        for name, (dtype, _, _) in BYTES.items():
            ends = np.array([[np.iinfo(dtype).min], [np.iinfo(dtype).max]], dtype)
            assert_right(functions[name], specs[name], {"a": ends.repeat(40, axis=1)})
