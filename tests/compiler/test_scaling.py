"""Programs on which a pass that isn't linear takes minutes. benchmarks/scaling.py has the figures."""

import os

import pytest

from aotpack.building.pipeline import Options, compile_package
from aotpack.building.saving import save
from benchmarks import scaling

pytestmark = pytest.mark.slow

# Each reflection holds a division, which the compiler writes out wherever it's unrolled.
NESTED_WINDOWS = """
inputs:
  a: float32[H, W]
edges: reflect
compute: |
  b[y, x] +=! a[y * 3 + j - 1, x * 3 + k - 1] where j in 3, k in 3, x in W // 3, y in H // 3
  c[y, x] +=! b[y * 3 + j - 1, x * 3 + k - 1] where j in 3, k in 3, x in W // 9, y in H // 9
  d[y, x] +=! c[y * 3 + j - 1, x * 3 + k - 1] where j in 3, k in 3, x in W // 27, y in H // 27
  total[y] +=! d[y, x]
sizes: {H: 1080, W: 1920}
"""


@pytest.mark.parametrize(
    "text",
    [scaling.blurs(24), scaling.terms(240), scaling.table(8192), NESTED_WINDOWS],
    ids=["blurs", "terms", "table", "nested_windows"],
)
def test_a_large_program_is_saved_and_compiled_in_seconds(tmp_path, text):
    (tmp_path / "f.yaml").write_text(text)
    before = sum(os.times()[:4])
    save([tmp_path / "f.yaml"], tmp_path / "f.cpp")
    compile_package(tmp_path / "f.cpp", tmp_path / "out", Options(gfx="gfx1031", compiler="embedded"))
    assert sum(os.times()[:4]) - before < 8
