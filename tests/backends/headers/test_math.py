"""The C math library and the rounding intrinsics, against glibc. functions.h lists them."""

import ctypes
import itertools
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest

from tests.backends.math import cases
from tests.support.tools import run, tool

HERE = Path(__file__).parent
LINES = {
    name: (kind, rest)
    for kind, name, rest in re.findall(r"^([A-Z]+)\((\w+)(.*)", (HERE / "functions.h").read_text(), re.M)
}
COUNT = int(os.environ.get("AOTPACK_TEST_MATH_COUNT", "128"))  # from each range
THREADS = 128
SIMS = ["sim:gfx1031"]  # nothing here depends on the wave

pytestmark = pytest.mark.slow
each_type = pytest.mark.parametrize("dtype", ["float32", "float64"])


def named(kind):
    return pytest.mark.parametrize("name", [name for name in LINES if LINES[name][0] == kind])


def stated_bounds():
    """From the manual's tables: those for float32 and float64, by name."""
    rows = re.findall(r"^\| (`.*?`) \| ([\d.]+) \| ([\d.]+) \|", (HERE.parents[2] / "docs/math.md").read_text(), re.M)
    return {name: (float(a), float(b)) for names, a, b in rows for name in re.findall(r"`(\w+)`", names)}


@dataclass(frozen=True)
class Case(cases.Case):
    exact: np.ndarray = field(compare=False)

    def reference(self, inputs):
        return self.exact


@pytest.fixture(scope="module")
def references(tmp_path_factory):
    library = tmp_path_factory.mktemp("references") / "references.so"
    run(tool("g++"), "-O0", "-frounding-math", "-shared", "-fPIC", HERE / "references.cpp", "-o", library)
    return ctypes.CDLL(str(library))


@pytest.fixture
def evaluate(gpu, references):
    """The device's results and the references."""

    def both(name, inputs, mode=0):
        kernel, count = f"evaluate_{inputs[0].dtype}", inputs[0].size
        line = list(LINES).index(name)
        found, exact = np.zeros_like(inputs[0]), np.zeros(count, np.longdouble)
        gpu.run(kernel, count // THREADS, THREADS, found, *inputs, line, mode)
        references[kernel](*(ctypes.c_void_p(array.ctypes.data) for array in (exact, *inputs)), line, mode, count)
        return found, exact

    return both


def operands(name, dtype):
    """Special values, paired if need be, and random ones: of any size, at domains' edges, whole, and cancelling."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)

    def draw():
        small = rng.choice([-1, 1], COUNT) * 2 ** rng.uniform(-info.nmant - 2, 0, COUNT)
        ranges = [rng.uniform(-limit, limit, COUNT) for limit in (1, 3, 30, 0.75 * info.maxexp)]
        parts = [cases.any_bits(dtype, rng, COUNT), small, rng.integers(-1, 3, COUNT) + small, *ranges]
        return np.concatenate([*parts, rng.integers(-80, 80, COUNT) / 2], dtype=dtype)

    special = [cases.special_values(dtype)] * 2
    if re.search(r"\bb\b", LINES[name][1]):
        special = np.transpose(list(itertools.product(*special)))
    a, b = (np.concatenate([column, draw()]) for column in special)
    with np.errstate(all="ignore"):
        c = np.where(rng.random(a.size) < 0.5, -a * b, rng.permutation(a))
    return [np.resize(column, a.size + -a.size % THREADS) for column in (a, b, c)]


def assert_same(found, exact, inputs):
    with np.errstate(all="ignore"):
        exact = exact.astype(found.dtype)
    same = (np.isnan(found) & np.isnan(exact)) | ((found == exact) & (np.signbit(found) == np.signbit(exact)))
    wrong = np.flatnonzero(~same)[:3]
    assert same.all(), f"of {[x[wrong] for x in inputs]}: {found[wrong]}, not {exact[wrong]}"


@each_type
@named("NEAR")
def test_errors_are_within_the_stated_bound(evaluate, name, dtype):
    inputs = operands(name, dtype)
    found, exact = evaluate(name, inputs)
    errors = Case(name, dtype, exact).errors(inputs, found)
    if name == "lgamma":  # it has zeros there, so the error is in ULP of 8
        near_zero = (inputs[0] < 0) & (abs(exact) < 8)
        errors[near_zero] = abs(found[near_zero] - exact[near_zero]) / np.spacing(np.array(4, dtype))
    worst = errors.argmax()
    print(f"{name} {dtype}: {errors[worst]:.2f} ULP")
    assert errors[worst] <= stated_bounds()[name][dtype == "float64"], (
        inputs[0][worst],
        inputs[1][worst],
        found[worst],
    )


@each_type
@named("EXACT")
def test_exact_functions_agree_with_glibc(evaluate, name, dtype):
    inputs = operands(name, dtype)
    if (name, dtype) == ("fma", "float64"):  # sim's rounds twice at the ends of the range
        inputs = [np.where((abs(column) > 1e-100) & (abs(column) < 1e100), column, 0) for column in inputs]
    assert_same(*evaluate(name, inputs), inputs)


@each_type
@named("ROUNDED")
def test_intrinsics_round_as_their_suffix_says(evaluate, name, dtype):
    inputs = operands(name, dtype)
    if name == "fmaf":  # which takes floats
        with np.errstate(all="ignore"):
            inputs = [column.astype("float32") for column in inputs]
    for mode in range(4):
        assert_same(*evaluate(name, inputs, mode), inputs)


def test_small_factorials_are_exact(evaluate):
    for dtype, count in (("float32", 11), ("float64", 19)):
        whole = np.resize(np.arange(1, count + 1, dtype=dtype), THREADS)
        assert evaluate("tgamma", [whole] * 3)[0][:count].tolist() == np.cumprod([1, *range(1, count)]).tolist()


def test_the_fast_intrinsics_are_near(gpu):
    inputs, out = np.linspace(0.1, 3, THREADS, dtype=np.float32), np.zeros((THREADS, 12), np.float32)
    gpu.run("approximate", 1, THREADS, out, inputs)
    x = inputs.astype(float)
    expected = [np.exp(x), 10**x, np.log(x), np.log10(x), x**1.5, np.sin(x), np.cos(x), np.tan(x / 4), 3 / x]
    np.testing.assert_allclose(out.T, [*expected, np.clip(x - 1, 0, 1), 2**x, x * x], rtol=3e-6, atol=1e-6)
