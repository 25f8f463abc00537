"""The benchmark programs against the oracle, at sizes on both sides of each choice that their schedules make."""

import numpy as np
import pytest
import yaml

from tests.support.devices import GPU, ROOT, SIMS, load
from tests.support.oracle import assert_matches, predict

pytestmark = pytest.mark.slow

WORKLOADS = {path.stem: path for path in sorted((ROOT / "benchmarks/workloads").glob("*.yaml"))}

# A block has 256 threads, and each may take 16 bytes at once.
VECTORS = [(n,) for n in (0, 1, 3, 4, 5, 255, 257, 1024, 1025, 4097, 10007)]
MATRICES = [
    *[(0, 0), (0, 5), (5, 0), (1, 1), (7, 13), (33, 65), (64, 64), (257, 31), (31, 257), (264, 520)],
    *[(3, 1025), (1025, 3), (1, 4097), (4097, 1), (5003, 17), (17, 5003)],
    *[(2, 40009), (40009, 2), (4, 32768), (32768, 4), (1, 150001)],  # long enough to split across blocks
]
IMAGES = [
    *[(0, 4, 4), (1, 0, 4), (1, 4, 0), (1, 1, 1), (1, 2, 2), (3, 7, 13), (2, 17, 33), (2, 16, 64)],
    *[(1, 257, 1), (1, 3, 257), (1, 2, 1025), (1, 1, 4097)],
    *[(2, 41, 43), (1, 64, 64), (2, 65, 129), (1, 48, 272), (1, 33, 529), (1, 131, 47)],  # several of a stencil's tiles
]
PRODUCTS = [
    *[(0, 3, 3), (3, 0, 3), (3, 3, 0), (1, 1, 1), (7, 13, 5), (33, 17, 65), (16, 64, 32), (129, 3, 257)],
    *[(2, 257, 3), (1, 20011, 1), (3, 9001, 5)],
]
LAYERS = [
    *[(0, 2, 3, 3, 2), (1, 0, 3, 3, 2), (1, 2, 0, 3, 2), (1, 2, 3, 0, 2), (1, 2, 3, 3, 0), (1, 1, 1, 1, 1)],
    *[(2, 3, 7, 13, 5), (1, 17, 4, 16, 4), (1, 2, 2, 257, 3), (1, 1031, 2, 1, 2), (1, 2, 45, 68, 3)],
]
SIZES = {"N": VECTORS, "RC": MATRICES, "NHW": IMAGES, "MKN": PRODUCTS, "NCHWF": LAYERS}


@pytest.fixture(scope="module", params=["cpu", *SIMS, GPU])
def workloads(request):
    with load(WORKLOADS.values(), request.param) as loaded:
        yield loaded


@pytest.fixture(scope="module")
def cases():
    """For each workload, its inputs and predictions, which all devices share."""
    return {name: list(_cases(path.read_text(encoding="utf-8"))) for name, path in WORKLOADS.items()}


def _cases(text):
    spec, random = yaml.safe_load(text), np.random.default_rng(0)
    (names,) = (names for names in SIZES if set(names) == set(spec["sizes"]))
    for extents in SIZES[names]:
        sizes = dict(zip(names, extents, strict=True))
        for exact in (True, False):
            inputs = {name: _array(declared, sizes, exact, random) for name, declared in spec["inputs"].items()}
            params = {} if exact else {name: random.uniform(0, 3) for name in spec.get("params", ())}
            yield sizes, inputs | params, predict(text, inputs, params)


def _array(declared, sizes, exact, random):
    """Sums of halves are exact in any order, so one lost term shows however many there are."""
    dtype, bracket, dimensions = declared.partition("[")
    shape = eval(bracket + dimensions, {}, sizes)
    if dtype == "uint8":
        return random.integers(0, 256, shape, np.uint8)
    return (random.integers(-4, 5, shape) / 2 if exact else random.normal(size=shape)).astype(dtype)


def test_the_oracle_is_sure_of_every_workload(cases):
    assert len(cases) == 16
    for name, runs in cases.items():
        for sizes, _, predicted in runs:
            for value in predicted.values():
                size = np.abs(np.nan_to_num(value.data, nan=0).astype(np.float64)).max(initial=1)
                assert np.all(value.doubt <= (size / 8 if value.is_float else 1)), (name, sizes)


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_workload_matches_the_oracle(workloads, cases, name):
    for sizes, arguments, predicted in cases[name]:
        assert_matches(workloads[name](**arguments), predicted, f"{name} at {sizes} on {workloads.device()}")
