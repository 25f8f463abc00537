"""Pins the oracle to SciPy, to numpy.pad, and to answers worked out from the manual."""

import numpy as np
import pytest
import scipy.ndimage
import scipy.special

from tests.support.oracle import assert_matches, evaluate, predict

RANDOM = np.random.default_rng(0)
INF, NAN = np.inf, np.nan


def spec_for(compute, array, more=""):
    return f"inputs:\n  a: {array.dtype}[{', '.join('HW'[: array.ndim])}]\ncompute: |\n  {compute}\n{more}"


@pytest.mark.parametrize(
    ("compute", "given", "expected"),
    [
        ("t[i] = a[i] + 200", np.uint8([100]), np.int32([300])),
        ("t[i] = a[i] * a[i]", np.uint16([65535]), np.int64([65535**2])),
        ("t[i] = a[i] * a[i] >> 16", np.uint16([65535]), np.int32([65534])),
        ("t[i] = a[i] * a[i]", np.int32([65535]), np.int32([-131071])),
        ("t[i] = ~(a[i] >> 1)", np.uint8([20]), np.uint8([245])),
        ("t[i] = a[i] + cos(i)", np.float64([0, 0]), np.cos([0, 1])),
        ("t[i] = a[i] - 2", np.uint32([1]), np.uint32([2**32 - 1])),
        ("t[i] = a[i] + -2", np.uint32([1]), np.int64([-1])),
        ("t[i] = a[i] + (1 << 40)", np.int8([-1]), np.int64([2**40 - 1])),
        ("t[i] = a[i] + 0.1", np.float64([0]), np.float64([0.1])),
        ("t[i] = a[i] + 0.1", np.float16([0]), np.float32([0.1])),
        ("t[i] = max(a[i], 0.1)", np.float16([NAN, 1]), np.float16([0.1, 1])),
        ("t[i] = -7 // a[i] * 10 + -7 % a[i]", np.int32([2, -2, 0]), np.int32([-39, 29, 0])),
        ("t[i] = (-8 >> a[i]) + (1 << a[i])", np.int32([1, 32, -1]), np.int32([-2, -1, -1])),
        ("t[i] = a[i] ** 3", np.int8([-100]), np.int32([-1000000])),
        ("t[i] = ~a[i]", np.array([True]), np.array([False])),
        ("t[i] = 0 < a[i] <= 2 or not a[i] + 1", np.int8([-1, 0, 2, 3]), np.array([True, False, True, False])),
        ("t[i] = int8(a[i])", np.float32([-1.9, 1e9, -INF, NAN]), np.int8([-1, 127, -128, 0])),
        ("t[i] = uint64(a[i])", np.float32([2.0**64, -1]), np.uint64([2**64 - 1, 0])),
        ("t[i] = a[i].cast(`uint8`).when([i > 0], uint8.max)", np.int64([0, -1, 7]), np.uint8([255, 0, 7])),
        ("t[i] = bfloat16(a[i])", np.int32([257, 259, -1]), np.uint16([0x4380, 0x4382, 0xBF80])),
        ("t[i] = a[a[i]]", np.int8([2, 0, 1]), np.int8([1, 2, 0])),
        ("t[] +=! a[i] * i", np.uint8([9, 200, 200]), np.int64(600)),
        ("t[] *= a[i]", np.uint8([200, 200]), np.int64(40000)),
        ("t[] >=! a[i]", np.float32([]), np.float32(-INF)),
        ("t[] <=! a[i]", np.float32([NAN, 3]), np.float32(3)),
        ("t[j] &=! a[i, j]; u[] |=! t[j]", np.int8([[1, 0], [0, 1]]), np.False_),
        ("t[i] +=! a[i] * d\n    where d in range(-1, H + 1)  # -1 to 2", np.int8([1, 2]), np.int64([2, 4])),
    ],
)
def test_statements_follow_the_manual(compute, given, expected):
    (result,) = evaluate(spec_for(compute, given), {"a": given}).values()
    np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize(
    ("compute", "expected"),
    [
        ("t[i] = a[i] * 1.5 where i in 4", [2, 4, 2, 0]),
        ("t[a[i]] +=. 1.5", [0, 4, 0, 2]),
        ("t[a[i]] =. a[i] * 2", [0, 2, 0, 6]),
    ],
)
def test_stores_round_and_saturate_and_scatters_drop_strays(compute, expected):
    a = np.int8([1, 3, 1, -1, 4])
    assert evaluate(spec_for(compute, a, "edges: drop\noutputs:\n  t: uint32[4]"), {"a": a})["t"].tolist() == expected


@pytest.mark.parametrize(
    ("compute", "strays", "must_fail"),
    [
        ("t[i] = a[a[i]]", {"a"}, True),
        ("t[i] = a[a[i]] * 0", {"a"}, False),
        ("t[i] = a[a[i]] if a[i] < H else 0", set(), False),
        ("t[i] = a[i] < H and a[a[i]]", set(), False),
    ],
)
def test_an_index_out_of_range_is_noticed_where_it_is_evaluated(compute, strays, must_fail):
    a = np.int8([2, 3, 1])
    predicted = predict(spec_for(compute, a), {"a": a})
    assert (predicted.strays, predicted.must_fail) == (strays, must_fail)


@pytest.mark.parametrize("length", [1, 2, 5])
@pytest.mark.parametrize("rule", ["edge", "symmetric", "reflect", "wrap", "constant"])
def test_edges_are_numpys_padding(rule, length):
    a = np.arange(1, length + 1, dtype=np.int32)
    result = evaluate(spec_for("t[i] = a[i - 20] where i in H + 40", a, f"edges: {rule}"), {"a": a})
    np.testing.assert_array_equal(result["t"], np.pad(a, 20, rule))


def test_a_stencil_is_scipys_correlation():
    a, taps = RANDOM.integers(0, 256, (7, 9), np.uint8), [[1, -2, 3], [4, 5, -6], [7, 8, 9]]
    compute = "t[y, x] +=! a[y + i - 1, x + j - 1] * taps[i, j] where y in H, x in W"
    result = evaluate(spec_for(compute, a, f"edges: reflect\nconstants: {{taps: {taps}}}"), {"a": a})
    np.testing.assert_array_equal(result["t"], scipy.ndimage.correlate(a.astype(np.int64), taps, mode="mirror"))


def test_softmax_matches_scipy_and_nothing_much_further():
    a = RANDOM.normal(size=(3, 50)).astype(np.float32)
    predicted = predict(spec_for("s[i] +=! exp(a[i, j]); p[i, j] = exp(a[i, j]) / s[i]", a), {"a": a})
    expected = scipy.special.softmax(a, axis=1)
    assert_matches(expected, predicted)
    with pytest.raises(AssertionError, match="150 of 150 elements are wrong"):
        assert_matches(expected * np.float32(1 + 4e-6), predicted)


@pytest.mark.parametrize(
    ("compute", "doubtful"),
    [
        ("t[i] = a[i] * 0.75 + a[i] / 7", [False, False]),
        ("t[] +=! a[i] * 0.25", False),
        ("t[] +=! a[i] / 7", True),
        ("t[i] = a[i] * 0.1 + 1", [True, True]),
        ("t[i] = int32(sqrt(a[i]))", [False, True]),
        ("t[i] = sqrt(a[i]) == 3", [False, True]),
    ],
)
def test_doubt_arises_only_where_a_compiler_has_a_choice(compute, doubtful):
    a = np.float32([3, 9])
    value = predict(spec_for(compute, a), {"a": a})["t"]
    assert (np.broadcast_to(value.doubt, value.data.shape) > 0).tolist() == doubtful
