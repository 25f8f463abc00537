import numpy as np
import pytest

from aotpack.compiler.ir.expr import Op, walk
from aotpack.compiler.passes import rewritten
from tests.support.schedules import load, programs_of, save

DIVISORS = (255, 65535, 1023, -219, 9, 0.1)


def spec(dtype, divisor):
    return f'inputs: {{a: "{dtype}[N]"}}\ncompute: b[i] = float32(a[i]) / {divisor}\n'


def divides(folder, text):
    (equation,) = rewritten(programs_of(folder, "f", text)[0])
    return any(isinstance(node, Op) and node.name == "div" for node in walk(equation.value))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16"])
def test_every_pixel_gets_the_bits_of_a_division(dtype, tmp_path):
    assert not divides(tmp_path, spec(dtype, 255))
    library = load(tmp_path, {f"f{n}": spec(dtype, divisor) for n, divisor in enumerate(DIVISORS)}, "sim")
    pixels = np.arange(np.iinfo(dtype).min, np.iinfo(dtype).max + 1).astype(dtype)
    for n, divisor in enumerate(DIVISORS):
        assert library[f"f{n}"](pixels).tobytes() == (pixels.astype("float32") / np.float32(divisor)).tobytes()


def test_a_float_is_still_divided(tmp_path):
    assert divides(tmp_path, spec("float32", 255))


def test_sums_in_one_loop_share_a_sine(tmp_path):
    text = """
inputs: {a: "float32[N, K]", b: "float32[N, K]"}
compute: |
  first[n] +=! sin(a[n, k]) * b[n, k]
  second[n] +=! sin(a[n, k]) + b[n, k]
  both[n] = first[n] * second[n]
"""
    sines = [line for line in save(tmp_path, {"f": text}).read_text().splitlines() if "ap::sinf(" in line]
    assert sines
    assert all(line.lstrip().startswith("const float") for line in sines)
