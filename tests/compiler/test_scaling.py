"""Programs on which a pass that isn't linear takes minutes. benchmarks/scaling.py has the figures."""

import pytest

from aotpack.building.pipeline import Options, compile_package
from aotpack.building.saving import save
from benchmarks import scaling
from tests.support.work import Work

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


def cost(folder, text):
    """The calls that saving makes, and the bytes of source and of machine code, which are the C++ compiler's work."""
    folder.mkdir()
    (folder / "f.yaml").write_text(text)
    with Work() as work:
        save([folder / "f.yaml"], folder / "f.cpp")
    compile_package(folder / "f.cpp", folder / "out", Options(gfx="gfx1031", compiler="embedded"))
    return work.calls, (folder / "f.cpp").stat().st_size, (folder / "out/kernels.bin").stat().st_size


@pytest.mark.parametrize(("spec", "size"), [(scaling.blurs, 8), (scaling.terms, 60), (scaling.table, 1024)])
def test_twice_the_program_is_about_twice_the_work(tmp_path, spec, size):
    small, large = cost(tmp_path / "small", spec(size)), cost(tmp_path / "large", spec(2 * size))
    # A chain's last few statements have fewer ways to be grouped, so a short chain costs less than its share.
    assert max(more / less for less, more in zip(small, large, strict=True)) < 2.8


def test_nested_windows_are_not_written_out_inside_one_another(tmp_path):
    calls, source, code = cost(tmp_path / "nested", NESTED_WINDOWS)
    assert calls < 4_000_000 and source < 60_000 and code < 150_000
