import numpy as np

from tests.support.schedules import load, save

RAMP = """
types: {T: [uint8, float32]}
inputs: {src: "T[H, W]"}
params: {steep: 0.01}
sizes: {H: 1080, W: 1920}
outputs: {dst: "float32[H, W]"}
compute: |
  ramp[x] +=! sin(steep * x * k) where x in W, k in 40
  dst[y, x] = src[y, x] * ramp[x]
"""


def test_variants_share_a_kernel_that_no_type_changes(tmp_path):
    text = save(tmp_path, {"f": RAMP}).read_text()
    assert text.count("_ramp_plain(") == 1
    assert text.count('_ramp_plain"') == 2
    function, src = load(tmp_path, {"f": RAMP}, "sim").f, np.arange(60, dtype="uint8").reshape(3, 20)
    expected = src * np.sin(0.01 * np.outer(np.arange(20), np.arange(40))).sum(1)
    for dtype in ("uint8", "float32"):
        np.testing.assert_allclose(function(src.astype(dtype)), expected, rtol=1e-4, atol=1e-3)
