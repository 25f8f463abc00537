"""minimal.cpp gives the right values on sim. test_routes.py builds it for Windows by each route, and runs it there."""

import numpy as np
import pytest

from tests.support.tools import run, tool

pytestmark = pytest.mark.slow

# Several kernels, scratch, an alarm, generic types, params of each kind, and names that system headers have taken.
SPEC = """
    name: far
    types: {T: [float32, uint8]}
    inputs: {stdin: "T[H, W]", k: "int32[W]", h: "float16[]"}
    params:
      near: 0.5
      shift: {dtype: int64}
      on: {dtype: bool, default: true}
      least: {dtype: int64, default: -9223372036854775808}
    compute: |
      total[y] +=! stdin[y, x]
      dst[y, x] = stdin[y, k[x] + shift] * near + total[y] if on else least
      twice[] = h[] + 2
    outputs: {dst: "float32[H, W]", twice: "float16[]"}
    sizes: {H: 3, W: 5000}
"""


@pytest.fixture(scope="module")
def folder(build, tmp_path_factory):
    spec = tmp_path_factory.mktemp("spec") / "far.yaml"
    spec.write_text(SPEC)
    return build(spec, "far", gfx="gfx90a:xnack-,gfx1031").folder


def minimal(folder, devices="gfx1031", status=0):
    run(tool("make"), "-C", folder, "minimal", "CXXFLAGS=-Wall -Wextra -Werror")
    settings = {"AOTPACK_HIP_LIBRARY": folder / "libfar_sim.so", "AOTPACK_SIM_DEVICES": devices, "AOTPACK_SIM_DEFER": 1}
    done = run(folder / "minimal", env=settings, cwd=folder, status=status)
    return done.stdout + done.stderr


@pytest.mark.parametrize("devices", ["gfx1031", "gfx1100,gfx90a:xnack-"])
def test_it_follows_the_plan_on_the_first_gpu_that_it_has_code_for(folder, devices):
    src = (np.arange(3 * 5000) % 7).reshape(3, 5000)
    dst = src[:, np.arange(5000) % 2 + 1] * 0.5 + src.sum(axis=1, keepdims=True)
    assert minimal(folder, devices).splitlines() == [
        f"dst: float32[3, 5000] = {' '.join(f'{value:g}' for value in dst[0, :8])} ..., sum {dst.sum():.15g}",
        f"twice: the bits of float16[] = {0x4000}, sum {0x4000}",
    ]


def test_it_says_when_no_gpu_has_code(folder):
    assert minimal(folder, "gfx1100", status=1) == "kernels.bin has no code for this machine's GPUs\n"


def test_an_index_out_of_range_ends_it_with_the_alarms_text(folder):
    source = folder / "minimal.cpp"
    text = source.read_text()
    try:
        source.write_text(text.replace("param_shift = 1;", "param_shift = 4999;"))
        assert "'stdin'" in minimal(folder, status=1)
    finally:
        source.write_text(text)
