import functools
import itertools
from fractions import Fraction
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest

from tests.backends.math import harness
from tests.backends.math.cases import BOUNDS, CASES, Case, any_bits, narrowing_case, special_values, widening_case

each_type = pytest.mark.parametrize("dtype", ["float32", "float64"])
each_half = pytest.mark.parametrize("half", ["float16", "bfloat16"])


@pytest.fixture(scope="module")
def platforms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("math")
    return functools.cache(lambda platform, compiler="g++": harness.build(platform, folder, compiler))


@pytest.fixture(params=harness.PLATFORMS)
def compute(request, platforms):
    return platforms(request.param)


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(np.signbit(found[found == 0]), np.signbit(expected[found == 0]))


@pytest.mark.parametrize("case", CASES, ids=str)
def test_errors_are_within_the_stated_bound(case, compute):
    inputs = case.inputs(count=10_000)
    case.check(inputs, compute(case.name, *inputs))


@pytest.mark.slow
def test_clang_and_gcc_give_the_same_bits(platforms):
    for case in CASES:
        inputs = case.inputs(count=2000)
        assert_same(platforms("cpu", "clang++-22")(case.name, *inputs), platforms("cpu")(case.name, *inputs))


@each_type
def test_whole_answers_are_exact(dtype, compute):
    def check(name, inputs, expected):
        assert_same(compute(name, *(np.array(x, dtype) for x in inputs)), np.array(expected, dtype))

    info = np.finfo(dtype)
    exponents, roots = np.arange(info.minexp - info.nmant, info.maxexp), np.arange(4097)
    powers = [(x, y, float(x**y)) for x in range(-300, 301) for y in range(25) if abs(x**y) <= 2**24]
    check("sqrt", [roots**2], roots)
    check("exp2", [exponents], np.ldexp(1.0, exponents))
    check("log2", [np.ldexp(1.0, exponents)], exponents)
    check("log10", [10 ** np.arange(11)], np.arange(11))
    check("pow", np.transpose(powers)[:2], np.transpose(powers)[2])
    check("pow", [np.full(exponents.shape, 2), exponents], np.ldexp(1.0, exponents))
    check("pow", [roots**2, np.full(roots.shape, 0.5)], roots)
    for name, answer in {"exp": 1, "cos": 1, "sigmoid": 0.5}.items():
        check(name, [[0]], [answer])


@each_type
def test_bounded_functions_never_pass_one(dtype, compute):
    for name in ("sin", "cos", "tanh", "sigmoid", "erf"):
        assert np.nanmax(abs(compute(name, *Case(name, dtype).inputs(count=5000)))) == 1


@each_type
def test_isnan_finds_only_nan(dtype, compute):
    assert_same(compute("isnan", special_values(dtype)), np.isnan(special_values(dtype)))


@each_half
def test_every_half_widens_exactly(half, compute):
    bits, values = widening_case(half)
    assert_same(compute(f"from_{half}", bits.astype(np.float32)), values)


@each_type
@each_half
def test_narrowing_rounds_once_with_ties_to_even(dtype, half, compute):
    inputs, expected = narrowing_case(dtype, half)
    assert_same(compute(f"through_{half}", inputs), expected)


@each_type
def test_the_cpus_fma_rounds_once(dtype, platforms):
    """The reference is the C library's fma, which the mock of AMD calls."""
    rng, info, count = np.random.default_rng(0), np.finfo(dtype), 100_000
    with np.errstate(all="ignore"):
        a, b = (rng.uniform(-2, 2, count).astype(dtype) for _ in "ab")
        # A product a hair under half an ULP of c, where rounding twice goes wrong.
        hair = rng.integers(1, 64, count) * info.eps
        triples = [(a, b, -(a * b)), (a, b, np.ldexp(a, rng.integers(-110, 110, count)))]
        triples += [(1 + hair, (1 - hair) * np.spacing(a) / 2, a)]
        triples += [np.array(list(itertools.product([0, -0.0, 1, -1, 3, np.inf, -np.inf, np.nan], repeat=3))).T]
        if dtype == "float32":  # the float64 one rounds twice at the ends of its range
            triples += [[any_bits(dtype, rng, count) for _ in "abc"]]
            triples += [((1 + hair) * 2.0**-75, (1 - hair) * 2.0**-75, a * 2.0**-128)]
        inputs = [np.concatenate(column, dtype=dtype) for column in zip(*triples, strict=True)]
    assert_same(platforms("cpu")("fma", *inputs), platforms("amd")("fma", *inputs))


@pytest.mark.parametrize("name", ["erf", "sigmoid", "sin", "tan", "exp", "tanh", "atan"])
def test_the_long_double_references_agree_with_mpmath(name):
    case = Case(name, "float64")
    (values,) = case.inputs(count=100)
    values = values[np.isfinite(values) & (values != 0) & (abs(values) < (np.inf if name in ("sin", "tan") else 700))]
    values = np.random.default_rng(0).choice(values, 500)
    with mp.workprec(200):
        for value, reference in zip(values, case.reference([values]), strict=True):
            found = mp.mpmathify(Fraction(*reference.as_integer_ratio()))
            assert abs(found / getattr(mp, name)(mp.mpf(value)) - 1) < 2.0**-58


def test_the_check_notices_wrong_results():
    case, inputs = Case("sqrt", "float32"), [np.float32([4, 4, -0.0, -1, 4, np.inf])]
    results = np.float32([2, 2 + 3 * 2.0**-22, 0, 1, np.nan, np.finfo("float32").max])
    assert list(case.errors(inputs, results)) == [0, 3, np.inf, np.inf, np.inf, np.inf]


def test_the_manual_states_the_tested_bounds():
    lines = (
        (Path(__file__).parents[3] / "docs" / "math.md").read_text(encoding="utf-8").split("## In hand")[0].splitlines()
    )
    stated = {}
    for cells in (line.split("|") for line in lines if line.startswith("| `")):
        for name in cells[1].split("`")[1::2]:
            stated[{"//": "floor_div", "%": "floor_mod"}.get(name, name)] = (float(cells[2]), float(cells[3]))
    assert stated == BOUNDS
