"""A type that aotpack chooses loses no value. The right values are Python's own arithmetic."""

import math

import numpy as np
import pytest
import yaml

import aotpack
from tests.support.schedules import load, programs_of

# A program, its inputs' type and values, its output's declared type, and the type and value that it must give.
CASES = [
    ("t[] = (a * c + b * (65535 - c)) // 65535", "uint16", (60000, 100, 65535), "uint16", 60000),
    ("t[] +=! (a - b) ** 2", "uint16", (60000, 100), None, np.int64(59900**2)),
    ("p[] = a * b; t[] = p * p // 3", "uint16", (65535, 65534), None, np.int64((65535 * 65534) ** 2 // 3)),
    ("t[] = a ** 4", "uint16", (65535,), None, np.uint64(65535**4)),
    ("t[] = a ** 5", "uint16", (65535,), "uint64", 65535**5 % 2**64),
    ("t[] *=! a + k where k in 6", "uint8", (250,), None, np.int64(math.perm(255, 6))),
    ("t[] *=! a where k in 3", "uint8", (250,), None, np.int32(250**3)),
    ("t[] = a * b * 3", "int16", (-32768, -32768), None, np.int64(3 << 30)),
    ("t[] = a * b + 1", "uint8", (255, 255), None, np.int32(255 * 255 + 1)),
    ("t[] = a | b << 8 | c << 24", "uint8", (1, 2, 255), "uint32", 0xFF000201),
    ("t[] = a << b", "uint8", (3, 40), "int64", 3 << 40),
    ("t[] = a * b > 2000000000", "uint16", (65535, 65535), None, np.True_),
    ("t[] = a * b * 0.5", "uint16", (49152, 49152), None, np.float32(49152**2 / 2)),
    # Into a wider output.
    ("t[] +=! a * a", "int32", (100000,), "int64", 10**10),
    ("p[] = a * a; t[] = p >> 4", "int32", (100000,), "int64", 10**10 >> 4),
    ("t[] = a * b", "uint32", (2**32 - 1, 2**32 - 1), "uint64", (2**32 - 1) ** 2),
    ("t[] = a - b", "uint32", (1, 2), "int64", -1),
    ("t[] = a * a / 8.0", "int32", (100001,), "float64", 100001**2 / 8),
    ("t[] = a * b", "float32", (4097, 4097), "float64", 4097.0**2),
    ("t[] +=! a * b where k in 3", "float32", (2.0**100, 2.0**100), "float64", 3 * 2.0**200),
    # A uint64 of our choosing, beside what may be negative.
    ("t[] +=! a << 8 * k where k in 8", "uint8", (255,), "uint64", 2**64 - 1),
    ("t[] >=! a << 32 | k where k in 2", "uint32", (2**32 - 1,), "uint64", 2**64 - 2**32 + 1),
    ("t[] = a * a // int32(b)", "uint32", (2**32 - 1, 7), "int64", (2**32 - 1) ** 2 // 7),
    ("t[] = a * a // -int32(b)", "uint32", (2**32 - 1, 7), "int64", (2**32 - 1) ** 2 // -7),
    ("t[] = a * a % -int32(b)", "uint32", (2**32 - 1, 7), "int64", (2**32 - 1) ** 2 % -7),
    ("t[] = a * a >> int32(b)", "uint32", (2**32 - 1, 7), "int64", (2**32 - 1) ** 2 >> 7),
    ("t[] = a * a + int32(b)", "uint32", (2**32 - 1, 7), "uint64", (2**32 - 1) ** 2 + 7),
    ("t[] = max(a * a, -int32(b))", "uint32", (2**32 - 1, 7), "uint64", (2**32 - 1) ** 2),
    ("t[] = min(a**4, -b)", "uint16", (65535, 7), None, np.int32(-7)),
    ("t[] = a**4 > -b", "uint16", (65535, 7), None, np.True_),
    ("t[] = a - (1 << uint8(b))", "uint32", (1, 2), "int32", -3),
    # What was declared wraps.
    ("t[] = (a ^ uint8(b)) * 16777619", "uint32", (2166136261, 97), "uint32", 0xE40C292C),
    ("t[] = a * a", "int32", (100000,), None, np.int32(10**10 - 2**33)),
    ("t[] = uint32(a * a) >> 1", "uint32", (100000,), "int64", 10**10 % 2**32 >> 1),
    # ~
    ("t[] = ~a", "uint8", (10,), None, np.uint8(245)),
    ("m[] = a & b; t[] = ~m", "uint16", (0xFF0, 0x0FF), "uint16", 0xFF0F),
    ("t[] = ~((a + b) // 2)", "uint8", (10, 20), "uint8", 240),
    ("t[] = ~a", "uint32", (1,), "int64", 2**32 - 2),
    ("t[] = ~a", "int8", (10,), "int8", -11),
    # Floats of our choosing.
    ("t[] = a * tenth", "float64", (1,), None, np.float64(0.1)),
    ("t[] = a * tenth", "float32", (1,), None, np.float32(0.1)),
    ("t[] = a * tenth", "uint16", (1,), None, np.float32(0.1)),
    ("t[] = (a & 255) * tenth", "uint32", (257,), None, np.float32(0.1)),
    ("third[] +=! k / 3.0 where k in 2; t[] = a * third", "float64", (1,), None, np.float64(1 / 3)),
    ("t[] = sqrt(a)", "uint8", (2,), "float64", math.sqrt(2)),
    ("t[] = a + one", "int32", (123456789,), "int32", 123456790),
    ("s[] = a * 1; t[] = s + 2 * one", "uint32", (4000000001,), None, np.float64(4000000003)),
    ("t[] = a > one * 16777216", "int32", (16777217,), None, np.True_),
    ("t[] = a * 1.0", "int32", (123456789,), "int32", 123456789),
    ("t[] = a + one", "int64", (2**62 + 1,), "int64", 2**62 + 2),
    ("t[] = a - one", "uint64", (2**64 - 1,), "uint64", 2**64 - 2),
    ("t[] = a - 20 * one", "uint64", (10,), "uint64", 0),
    ("t[] = a * (4096 * one)", "int64", (2**52,), "int64", 2**63 - 1),
    ("t[] = a * (one * 1000000000) + b", "int32", (1700000001, 123456789), "int64", 1700000001123456789),
    ("t[] = a % 1000 + one * 1000000000", "int32", (123,), "int32", 1000000123),
    ("t[] +=! (a - one) ** 2", "uint16", (60002,), "int64", 60001**2),
    ("t[] = a * (uint8(b) / 255.0)", "int32", (123456789, 85), "int32", 41152263),
    ("t[] = (a + (b > 0)) * 16777619", "uint32", (1000, 1), "uint32", 1001 * 16777619 % 2**32),
    ("t[] = max(a, 1e-8)", "float16", (0,), "float32", 1e-8),
    ("t[] = a if b else -1e9", "float16", (0, 0), "float32", -1e9),
    ("t[] = a * tenth", "int64", (10**15 + 10,), "int64", 10**14 + 1),
]

ACROSS_SIGNS = {
    "u // s": lambda u, s: s and u // s,
    "s // u": lambda u, s: u and s // u,
    "u % s": lambda u, s: s and u % s,
    "s % u": lambda u, s: u and s % u,
    "u >> s": lambda u, s: u >> s if 0 <= s < 64 else 0,
    "s >> u": lambda u, s: s >> min(u, 64),
    "u * s": lambda u, s: u * s,
    "u & s": lambda u, s: u & s,
    "u < s": lambda u, s: u < s,
    "s <= u": lambda u, s: s <= u,
    "u == s": lambda u, s: u == s,
    "min(u, s)": min,
    "max(s, u)": max,
}


def spec(compute, dtype, count, output=None, **more):
    inputs = dict.fromkeys("abc"[:count], f"{dtype}[]")
    rest = {"params": {"tenth": 0.1, "one": 1}, "compute": compute, "outputs": {"t": output}, **more}
    return yaml.safe_dump({"inputs": inputs, **rest})


@pytest.fixture(scope="module", params=["cpu", pytest.param("sim", marks=pytest.mark.slow)])
def library(request, tmp_path_factory):
    specs = {
        f"f{n}": spec(compute, dtype, len(given), output) for n, (compute, dtype, given, output, _) in enumerate(CASES)
    }
    for n, operation in enumerate(ACROSS_SIGNS):
        compute = f"t[i, j] = {operation.replace('u', '(a[i] ** 4)').replace('s', 'b[j]')}"
        specs[f"signs{n}"] = yaml.safe_dump({"inputs": {"a": "uint16[N]", "b": "int64[M]"}, "compute": compute})
    specs["scaled"] = spec("t[] = a * tenth", "int64", 1, "int64")
    specs["fourier"] = "inputs: {a: 'float64[N]'}\ncompute: t[k] +=! a[n] * cos(2 * pi * k * n / N) where k in N"
    with load(tmp_path_factory.mktemp("types"), specs, request.param) as loaded:
        yield loaded


@pytest.mark.parametrize("number", range(len(CASES)), ids=lambda number: f"{CASES[number][0]} of {CASES[number][1]}")
def test_no_value_is_lost(library, number):
    _, dtype, given, output, expected = CASES[number]
    result = library[f"f{number}"](*(np.array(value, dtype) for value in given))
    np.testing.assert_array_equal(result, np.array(expected, output), strict=True)


@pytest.mark.parametrize("operation", ACROSS_SIGNS)
def test_a_uint64_of_our_choosing_is_exact_beside_any_int64(library, operation):
    roots, others = [0, 1, 3, 55109, 65535], [-(2**63), -(2**40) - 1, -3, -1, 0, 1, 63, 64, 2**40, 2**63 - 1]
    result = library[f"signs{list(ACROSS_SIGNS).index(operation)}"](np.array(roots, "uint16"), np.array(others))
    expected = [[ACROSS_SIGNS[operation](root**4, other) % 2**64 for other in others] for root in roots]
    assert result.astype("uint64").tolist() == expected


def test_a_function_of_float64_does_its_math_on_axes_in_float64(library):
    a = np.random.default_rng(0).random(64)
    np.testing.assert_allclose(library.fourier(a), np.fft.fft(a).real, rtol=0, atol=1e-11)


def test_an_integer_that_a_bare_param_would_round_fails_the_call(library):
    with pytest.raises(aotpack.ArgumentError, match=r"'a' is past 2\^53, so the param 'tenth' would round it"):
        library.scaled(np.array(2**53 + 1))


def test_a_bare_param_beside_pixels_stays_float32(tmp_path):
    (program,) = programs_of(tmp_path, "f", spec("t[] = a * tenth", "uint8", 1, "int32"))
    assert {param.dtype.value for param in program.params} == {"float32"}


def test_a_default_that_no_float_holds_is_refused(tmp_path):
    with pytest.raises(aotpack.Error, match="a bare param is a float, and none holds this number"):
        programs_of(tmp_path, "f", spec("t[] = a - start", "int64", 1, "int64", params={"start": 2**60 + 1}))


def test_a_bare_param_that_one_variant_needs_as_a_double_is_passed_as_one_to_all(tmp_path):
    variants = programs_of(tmp_path, "f", spec("t[] = a * tenth", "T", 1, "T", types={"T": ["uint8", "int32"]}))
    for variant in variants:
        assert {param.name: param.dtype.value for param in variant.params} == {"tenth": "float64", "one": "float32"}
