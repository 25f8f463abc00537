"""A variance in the same pass as its mean."""

import numpy as np
import pytest

from tests.support.devices import SIMS
from tests.support.schedules import RandomKnobs, assert_right, kernel_names, load
from tests.support.specs import inputs_for, spec

OUTPUTS = "{mean: float32, variance: float32}"
JOINED = {
    "columns": spec(
        "a: float32[H, W]", "mean[j] +=! a[i, j] / H; variance[j] +=! (a[i, j] - mean[j]) ** 2 / H", OUTPUTS
    ),
    "named": spec(
        "a: float16[H, W]",
        "total[j] +=! float32(a[i, j]); mean[j] = total[j] / H; d[i, j] = mean[j] - a[i, j]; "
        "variance[j] +=! 0.5 * (d[i, j] * d[i, j])",
        OUTPUTS,
    ),
    "picture": spec(
        "a: uint8[H, W]", "mean[] +=! a[y, x] / float32(H * W); variance[] +=! (a[y, x] - mean[]) ** 2", OUTPUTS
    ),
    "off_centre": spec(
        "a: float32[H, W]", "mean[j] +=! a[i, j]; variance[j] +=! (a[i, j] - min(mean[j], 3)) ** 2", OUTPUTS
    ),
}


@pytest.mark.parametrize("name", JOINED)
def test_the_data_is_read_once(name, tmp_path):
    names = kernel_names(tmp_path, JOINED[name])
    assert len([each for each in names if not each.endswith("_finish")]) == 1


def test_the_variance_of_something_else_keeps_its_own_pass(tmp_path):
    text = spec("a: float32[H, W]", "mean[j] +=! a[i, j]; variance[j] +=! (abs(a[i, j]) - mean[j]) ** 2", OUTPUTS)
    assert {"mean_columns", "variance_columns"} <= set(kernel_names(tmp_path, text))


@pytest.fixture(scope="module", params=[(SIMS[0], None), (SIMS[1], RandomKnobs(3))], ids=SIMS)
def joined(request, tmp_path_factory):
    with load(tmp_path_factory.mktemp("moments"), JOINED, *request.param) as library:
        yield library


@pytest.mark.slow
@pytest.mark.parametrize("name", JOINED)
@pytest.mark.parametrize(("height", "width"), [(0, 4), (1, 1), (3, 0), (700, 8), (131, 67)])
def test_it_matches_the_oracle(joined, name, height, width):
    assert_right(joined[name], JOINED[name], inputs_for(JOINED[name], H=height, W=width))


@pytest.mark.slow
def test_a_large_mean_and_a_stray_first_element_cost_no_accuracy(joined):
    a = (1e5 + np.random.default_rng(0).standard_normal((5000, 4))).astype(np.float32)
    a[0, :2], a[:, 3] = 0, 1e5
    mean, variance = joined.columns(a)
    np.testing.assert_allclose(mean, a.mean(0, np.float64), rtol=1e-7)
    np.testing.assert_allclose(variance, ((a - mean.astype(np.float64)) ** 2).mean(0), rtol=2e-7)


@pytest.mark.slow
def test_infinities_and_nan_give_what_two_passes_give(joined):
    inf, nan = np.inf, np.nan
    a = np.array([[inf, 1, inf, nan, 1], [1, -inf, -inf, 1, nan]], np.float32)
    np.testing.assert_array_equal(joined.columns(a), [[inf, -inf, nan, nan, nan], [nan] * 5])
    np.testing.assert_array_equal(joined.off_centre(a)[1], [inf, nan, inf, nan, nan])
