"""What programs give: against real Antares where it is right, and against NumPy elsewhere."""

import math

import numpy as np
import pytest

import aotpack
from aotpack.compiler.translating import read_function, translate
from tests.compiler.antares.programs import CASES, INPUTS, envelope, write

pytestmark = pytest.mark.slow

a, b, c, d, f, g, h, m, u = map(INPUTS.get, "abcdfghmu")
mi, us, ix, big = map(INPUTS.get, ["mi", "us", "ix", "l"])
n = np.arange(8)
f32, f16, i32, i8 = np.float32, np.float16, np.int32, np.int8

# Antares' rules that the recorded cases don't show.
RULES = {
    "floor_division_of_floats_is_real": ("o[N] = f[N] // 2", f / 2),
    "remainder_has_the_divisors_sign": ("o[N] = a[N] % b[N]", a % b),
    "remainder_and_shift_keep_the_left_type": ("o[N] = (c[N] % 5) << 6", (c % 5) << 6),
    "literals_divide_as_python_does": ("o[N] = a[N] + -7 // 2 + 3 / 2", (a - 2.5).astype(f32)),
    "a_float_literal_widens_float16": ("o[N] = h[N] * 2.0", h.astype(f32) * 2),
    "float16_rounds_at_each_step": ("o[N] = (h[N] + 2048) - 2048", (h + f16(2048)) - f16(2048)),
    "the_first_use_gives_the_range": ("o[N] = g[N] + f[N]", g + f[:4]),
    "a_stride_of_one_still_gives_a_range": ("o[N] = g[N * 1 + 0]", g),
    "where_wins": ("o[N] = f[N] where N in 3", f[:3]),
    "a_guard_keeps_a_read_in_range": ("o[N] = g[N].when(N < 4, f[N - 4]) where N in 12", np.concatenate([g, f])),
    "any_condition": ("o[N] = f[N].when([N == 1, N > 5], 0.0, merge_op=`any`)", f * ((n == 1) | (n > 5))),
    "the_bang_is_optional": ("o[N] += m[N, C] + 1", (m + 1).sum(1)),
    "a_maximum_starts_finite": ("o[] >=! (g[N] * 0).call(`log`)", f32([np.finfo(f32).min])),
    "all": ("o[N] &=! mi[N, C]", i32([1, 0])),
    "any": ("o[C] |=! mi[N, C] > 2", i8([0, 0, 1, 1])),
    "an_int32_sum_wraps": (
        "o[] +=! a[N] * 7000000 + 100000000",
        (a * 7000000 + 100000000).sum(dtype=i32, keepdims=True),
    ),
    "arithmetic_on_axes_wraps": (
        "o[N] = (N * 1103515245 + 12345) / 65536 where N in 8",
        i32(i32(n * 1103515245 + 12345) / 65536),
    ),
    "sizes_as_values": ("o[N] = f[N] / N.val() + m.val(1) / 8", f / 8 + 0.5),
    "types_as_values": ("o[N] = const(3, dtype=c.dtype()) * a[N].cast(c[N].dtype())", a.astype(i8) * i8(3)),
    "up_cast": ("o[N] = c[N].up_cast() + c[N]", i32(c) * 2),
    "rounding": ("o[N] = f[N].call(`rceil`) + f_op(`remainder`, f[N] / 4)", np.ceil(f) + (f / 4) % 1),
    "floor_of_float64": ("o[N] = (d[N] / -3).call(`floor`)", np.int64(d // -3)),
    "math_on_integers": ("o[N] = a[N].call(`abs`).call(`sqrt`) + b[N].call(`pow`, 3)", i32(np.sqrt(abs(a))) + b**3),
    "a_dead_statement_is_dropped": ("t[N] = g[N + 99] where N in 4; o[N] = g[N]", g),
    "scatter_add": ("data[ix[N]] +=. f[N]", f32(np.bincount(ix, f, 8))),
    "scatter": ("data[7 - N * 2] =. g[N]", f32([0, 3, 0, 2, 0, 1, 0, 0])),
    "defines": (
        envelope(
            "o[N] = f[N].call(`leaky`, [a[N]])",
            'defines={"K": 3, "sq(x)": "((x) * (x))", "leaky(x, i)": "x > 0.f ? sq(x) : (float)(i % K + (i & 6))"}',
        ),
        f32(np.where(f > 0, f * f, np.fmod(a, 3) + (a & 6))),
    ),
}
# Antares' bugs, and what it refuses only by accident.
MENDED = {
    "sigmoid": ("o[N] = f[N].call(`sigmoid`)", 1 / (1 + np.exp(-f))),
    "chained_comparison": (
        "o[N] = (0 < a[N] < 7) + (a[N] < 0 and b[N] > 0)",
        i8(((a > 0) & (a < 7)) | ((a < 0) & (b > 0))),
    ),
    "int64": ("o[N] = l[N] + 1", big + 1),
    "long_literal": ("o[N] = ((d[N] * 0.123456789012345 - 0.123456789 * d[N]) * 1e12).cast(`int32`)", i32(d * 12.345)),
    "named_fold": ("o[N] max=! m[N, C]", m.max(1)),
    "loose_spelling": (
        "o[N]=f[N].when(a[N], 0).call(`max`, 0).call(`exp`, [])  where N in 2 * 3",
        np.exp((f.clip(0) * (a != 0))[:6]),
    ),
    "remainder_of_floats": ("o[N] = f[N] % 2 + 7 % b[N]", f % 2 + f32(7 % b)),
    "unsigned": ("o[N] = (u[N] + u[N]).cast(`uint16`) + us[N]", np.uint16(u + u) + us),
    "narrow_scatter_add": ("t[ix[N]] +=. c[N]", i8(np.bincount(ix, c, 8).astype(int))),
    "an_input_redefined": ("g[N] = g[N] + 1", g + 1),
}
EXAMPLES = RULES | MENDED
C_LIBRARY = {
    **{name: getattr(np, name) for name in ("log1p", "expm1", "sinh", "cosh", "cbrt", "rint", "fabs")},
    **{name: getattr(np, name.replace("a", "arc", 1)) for name in ("asin", "acos", "asinh", "acosh", "atanh")},
    "erfc": np.vectorize(math.erfc),
    "normcdf": np.vectorize(lambda x: math.erfc(-x / math.sqrt(2)) / 2),
    "roundf": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "__exp10f": lambda x: 10**x,
    "fmod": lambda x: np.fmod(x, 0.75),
    "hypot": lambda x: np.hypot(x, 0.75),
}
OTHERS = {
    "sized": envelope("t[N] +=! x[N, C] * alter(`gain:1.5`); o[N] = t[N] / x.val(1)", x="float32[R:2, L:4]"),
    "window": envelope("o[N] +=! x[N + K] where N in M:6, K in taps:3", x="float32[L:8]"),
    "ordered": envelope(
        "z[N] = x2[N] - x10[N]; y[N] = -z[N]", 'extra_outputs=["z", "q"]', x2="int32[8]", x10="int32[8]", no="int8[]"
    ),
    "c_library": envelope(
        "".join(
            f"o{k:02}[N] = x[N].call(`{name}`{', 0.75' * (name in ('fmod', 'hypot'))});"
            for k, name in enumerate(C_LIBRARY)
        ),
        f"extra_outputs={[f'o{k:02}' for k in range(len(C_LIBRARY))]}",
        x="float32[12]",
    ),
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("antares")
    programs = {f"case{number}": case["compute_v1"] for number, case in enumerate(CASES)} | OTHERS
    for name, (text, _) in EXAMPLES.items():
        programs[name] = text if text.startswith("- ") else envelope(text, **{"t": "int8[8]"} if "+=." in text else {})
    (folder / "kernel.cpp").write_text(translate(write(folder, programs)).text, encoding="utf-8")
    return folder / "kernel.cpp"


@pytest.fixture(scope="module")
def package(source):
    return aotpack.build(source, source.parent / "out", name="programs", gfx="gfx1031", os="linux", sim=True)


@pytest.fixture(scope="module", params=["cpu", "sim"])
def library(request, package):
    with aotpack.load(package.folder, request.param) as library:
        yield library


def results_of(library, source, name):
    (program,) = read_function(source.with_name(f"{name}.antares")).variants
    results = getattr(library, name)(*(INPUTS[tensor.name] for tensor in program.inputs))
    names = [tensor.name for tensor in program.outputs]
    return dict(zip(names, results if len(names) > 1 else [results], strict=True))


def assert_same(got, wanted):
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    np.testing.assert_allclose(got, wanted, rtol=5e-6 if got.dtype.kind == "f" else 0)


@pytest.mark.parametrize("number", range(len(CASES)))
def test_a_case_gives_the_values_that_antares_gave(library, source, number):
    results, recorded = results_of(library, source, f"case{number}"), CASES[number]["outputs"]
    assert list(results) == list(recorded)
    for name, output in recorded.items():
        assert_same(results[name], np.array(output["values"], output["dtype"]))


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_program_means_what_the_page_says(library, source, name):
    (result,) = results_of(library, source, name).values()
    assert_same(result, EXAMPLES[name][1])


def test_named_sizes_and_altered_values_are_set_at_each_call(library):
    x = np.arange(15, dtype=f32).reshape(3, 5)
    assert_same(library.sized(x), x.mean(1) * 1.5)
    assert_same(library.sized(m, gain=-2), m.mean(1) * -2)
    assert_same(library.window(f), f[:-2] + f[1:-1] + f[2:])
    assert_same(library.window(g, taps=2, M=3), g[:-1] + g[1:])


def test_a_call_that_would_read_out_of_range_is_refused(library):
    with pytest.raises(aotpack.ArgumentError, match=r"'x' is read at index 7 of axis 0, whose size is 4"):
        library.window(g)


def test_arguments_are_sorted_as_strings_and_unused_inputs_vanish(library):
    y, z = library.ordered(a, b)
    assert_same(z, b - a)
    assert_same(y, a - b)


def test_the_c_librarys_functions_can_be_called(library):
    x = f32([-20, -2.5, -1, -0.5, -1e-9, 0, 1e-9, 0.3, 0.5, 1, 1.5, 4])
    for (name, function), got in zip(C_LIBRARY.items(), library.c_library(x), strict=True):
        with np.errstate(all="ignore"):
            wanted = function(x.astype(float))
        np.testing.assert_allclose(got, wanted, rtol=2e-6, atol=1e-7 * (name == "normcdf"), err_msg=name)
