"""A video section's ranges and levels, for the callers that are no plugin."""

import inspect

import numpy as np
import pytest

import aotpack
from tests.support.tools import run

pytestmark = pytest.mark.slow

SPECS = {
    "bounded": """
        params:
          gain: 0.1
          shift: {dtype: int8, default: 0}
          count: {dtype: uint64, default: 1}
        compute: dst[] = gain + shift + float32(count)
        video: {params: {gain: {min: -0.1, max: 0.1}, shift: {min: -3}, count: {max: 9}}}
    """,
    "levels": """
        types: {T: [uint8, uint16, float32, int32]}
        inputs: {src: "T[H, W]"}
        params: {peak: 7, grey: 7, result_peak: 7}
        compute: |
          dst[y, x] = src[y, x]
          found[i] = peak if i == 0 else grey if i == 1 else result_peak where i in 3
        outputs: {dst: T, found: float32}
        video: {bits: 12, params: {grey: neutral}}
    """,
    "fixed": """
        inputs: {src: "uint16[H, W]"}
        params: {peak: 1023}
        compute: dst[y, x] = peak - src[y, x]
    """,
    "doubled": """
        inputs: {src: "uint16[H, W]"}
        compute: dst[y, x] = 2 * src[y, x]
        outputs: {dst: uint16}
    """,
    "total": """
        inputs: {a: "float32[H, W]"}
        params: {bits: 0}
        compute: total[] +=! a[y, x] + bits
    """,
}


@pytest.fixture(scope="module")
def package(write_specs, tmp_path_factory):
    out = tmp_path_factory.mktemp("params") / "out"
    return aotpack.build(write_specs(**SPECS), out, gfx="gfx1031", os="linux", compiler="embedded")


@pytest.fixture(scope="module")
def functions(package):
    return aotpack.load(package, "cpu")


def main(package, words, **options):
    return run(package.exe, "--device", "cpu", "--function", *words.split(), **options)


@pytest.mark.parametrize(
    ("name", "value", "needed"),
    [
        ("gain", 0.10000001, "from -0.1 to 0.1"),
        ("gain", float("nan"), "from -0.1 to 0.1"),
        ("shift", -4, "at least -3"),
        ("count", 2**63, "at most 9"),
    ],
)
def test_a_param_outside_its_range_is_refused(package, functions, name, value, needed):
    message = f"'{name}' is {value}, and must be {needed}"
    with pytest.raises(aotpack.ArgumentError, match=message):
        functions.bounded(**{name: value})
    assert message in main(package, f"bounded --in {name}={value}", status=1).stderr


def test_a_range_holds_its_ends(functions):
    assert functions.bounded(0.1, -3, 9) == pytest.approx(6.1)
    assert functions.bounded(-0.1, 127, 0) == pytest.approx(126.9)


@pytest.mark.parametrize(
    ("dtype", "bits", "expected"),
    [
        ("uint8", None, [255, 128, 255]),
        ("uint16", None, [65535, 32768, 4095]),
        ("uint16", 10, [1023, 512, 4095]),
        ("float32", None, [1, 0, 1]),
        ("int32", None, [7, 7, 7]),
    ],
)
def test_levels_follow_the_pictures(package, functions, dtype, bits, expected):
    assert functions.levels(np.zeros((1, 2), dtype), bits=bits)[1].tolist() == expected
    output = main(package, f"levels --bits {bits}" if bits else f"levels --type T={dtype}").stdout
    assert f"found: float32[3] = {', '.join(map(str, expected))}\n" in output


def test_a_level_that_is_given_or_has_one_type_keeps_its_value(package, functions):
    src = np.uint16([[23]])
    assert functions.levels(src, peak=5)[1].tolist() == [5, 32768, 4095]
    assert "= 5, 128, 255\n" in main(package, "levels --in peak=5").stdout
    assert (functions.fixed(src), functions.fixed(src, bits=12)) == (1000, 4072)
    assert inspect.signature(functions.levels).parameters["peak"].default is None


def test_a_depth_bounds_the_pictures(package, functions):
    assert "min 0, max 1023," in main(package, "levels --bits 10 --size H=200 --size W=200").stdout
    assert "sample of 1024" in main(package, "levels --bits 10 --in src=1024", status=1).stderr
    with pytest.raises(aotpack.ArgumentError, match="`bits` is 10, which is for uint16 pictures"):
        functions.levels(np.uint8([[1]]), bits=10)
    assert functions.total([[1]], bits=2) == 3  # the spec's own


def test_a_result_never_passes_its_peak(package, functions):
    src = np.uint16([[1, 1000]])
    assert functions.doubled(src, bits=10).tolist() == [[2, 1023]]
    assert functions.doubled(src, bits=10, out=functions.empty((1, 2), "uint16")).download().tolist() == [[2, 1023]]
    assert functions.doubled(src).tolist() == [[2, 2000]]
    for words in ("", "--check"):
        assert "min 1023, max 1023," in main(package, f"doubled --bits 10 --in src=1000 {words}").stdout


def test_a_mask_is_refused_wherever_it_is(functions):
    masked = np.ma.array([[1, 1000]], mask=[[0, 1]], dtype="f4")

    class Lazy:
        def __array__(self, *_, **__):
            return masked

    plain = masked.data
    for call in (
        lambda: functions.total(masked),
        lambda: functions.total([masked[0]]),
        lambda: functions.total(Lazy()),
        lambda: functions.total(plain, np.ma.masked),
        lambda: functions.levels(plain, dst=masked.copy()),
        lambda: functions.upload(masked),
    ):
        with pytest.raises(aotpack.ArgumentError, match="has a mask"):
            call()
