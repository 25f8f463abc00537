import numpy as np
import pytest

from tests.support.schedules import assert_right, load, random_array, save

SPECS = {
    "float32": """
inputs: {src: "float32[H, W]"}
edges: clamp
sizes: {H: 2160, W: 3840}
compute: dst[y, x] +=! abs(src[y + i - 1, x + j - 1] - src[y, x]) where i in 3, j in 3
""",
    "uint8": """
inputs: {src: "uint8[H, W, 4]"}
edges: clamp
sizes: {H: 2160, W: 3840}
outputs: {dst: uint8}
compute: dst[y, x, c] >=! src[y + i - 1, x + j - 1, c] where y in H, x in W, i in 3, j in 3
""",
}


@pytest.mark.parametrize("dtype", SPECS)
def test_rows_that_are_not_aligned_are_still_loaded_whole(dtype, tmp_path):
    text = SPECS[dtype]
    assert "src_window.load_anywhere(" in save(tmp_path, {"f": text}).read_text()
    function, rng = load(tmp_path, {"f": text}, "sim").f, np.random.default_rng(0)
    for width in (61, 62, 64):
        assert_right(function, text, {"src": random_array(rng, (19, width, *[4] * (dtype == "uint8")), dtype)})
