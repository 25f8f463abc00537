import textwrap

import pytest

from aotpack.loading import load

SPECS = {
    "scale": """
        inputs: {src: "float32[H, W]"}
        params: {gain: 2.0, shift: {dtype: int8, default: 0}}
        compute: dst[y, x] = src[y, x] * gain + shift
    """,
    "plus": """
        inputs: {a: "int32[N]", b: "int32[N]"}
        compute: c[i] = a[i] + b[i]
    """,
    "bounds": """
        inputs: {src: "uint8[N]"}
        compute: |
          low[] <=! src[i]
          high[] >=! src[i]
        outputs: {low: uint8, high: uint8}
    """,
    "copy": """
        types: {T: [uint8, uint16, bfloat16, float32]}
        inputs: {src: "T[N]"}
        compute: dst[i] = src[i]
        outputs: {dst: "T[N]"}
    """,
    "widen": """
        inputs: {src: "bfloat16[N]"}
        compute: dst[i] = float32(src[i])
    """,
    "ramp": """
        types: {T: [uint8, float32]}
        compute: dst[y, x] = 10 * y + x
        outputs: {dst: "T[H, W]"}
        sizes: {H: 2}
    """,
    "params": """
        params: {flag: {dtype: bool}, big: {dtype: uint64}, wide: {dtype: float64}, small: {dtype: int16}}
        compute: |
          a[] = flag
          b[] = big
          c[] = wide
          d[] = small
        outputs: {a: bool, b: uint64, c: float64, d: int16}
    """,
}


@pytest.fixture(scope="session")
def write_specs(tmp_path_factory):
    """From each function's text, by its name, to a list of spec files."""

    def write_specs(**texts):
        folder = tmp_path_factory.mktemp("specs é")
        for name, text in texts.items():
            (folder / f"{name}.yaml").write_text(textwrap.dedent(text), encoding="utf-8")
        return [folder / f"{name}.yaml" for name in texts]

    return write_specs


@pytest.fixture(scope="session")
def specs(write_specs):
    return dict(zip(SPECS, write_specs(**SPECS), strict=True))


@pytest.fixture(scope="session", params=["cpu", "sim"])
def library(request, specs):
    with load(list(specs.values()), request.param) as library:
        yield library
