"""Convolutions whose taps read a patch in shared memory."""

import pytest

from aotpack.compiler.lowering.knobs import Knobs
from tests.compiler.schedules.test_contractions import SMALL_SIMS, few_units, inputs_for, spec  # noqa: F401
from tests.support.schedules import assert_right, kernel_names, load

pytestmark = pytest.mark.slow

CONVOLUTIONS = {
    "planar": spec(
        {"src": "float16[2, C, H, W]", "w": "float16[F, C, 3, 3]"},
        "dst[n, f, y, x] +=! src[n, c, y + i - 1, x + j - 1] * w[f, c, i, j] where y in H, x in W",
        "edges: zero\nsizes: {C: 32, F: 32}",
    ),
    "interleaved": spec(
        {"src": "float32[H, W, C]", "w": "float32[3, 2, C, F]"},
        "dst[y, x, f] +=! w[i + 1, j, c, f] * src[y - 2 * i, x + j, c] where y in H, x in W, i in range(-1, 2)",
        "edges: {src: reflect}\nsizes: {C: 24, F: 16}",
    ),
    "grouped": spec(
        {"src": "uint8[2, C, H, W]", "w": "int8[2, F, C, 5]"},
        "dst[g, f, y, x] +=! src[g, c, y, x + j] * w[g, f, c, j] where x in W - 4",
        "sizes: {C: 32, F: 16}",
    ),
    "packed": spec(
        {"src": "float16[H, W, C]", "w": "float16[F, 3, 3, C]"},
        "dst[y, x, f] +=! max(src[y + i - 1, x + j - 1, c], 0) * w[f, i, j, c] where y in H, x in W",
        "edges: clamp\nsizes: {C: 32, F: 16}",
    ),
}


@pytest.mark.parametrize("turn", range(2))
def test_patches_are_right_in_any_layout_and_at_every_edge(tmp_path, turn):
    specs = dict(list(CONVOLUTIONS.items())[turn::2])
    with load(tmp_path, specs, SMALL_SIMS[turn], Knobs({"dst.patches_per_unit": 0})) as library:
        for name, text in specs.items():
            assert any("patch" in kernel for kernel in kernel_names(tmp_path, text)), name
            for sizes in ((40, 5, 9, 35), (35, 19, 1, 5), (16, 3, 2, 1)):
                assert_right(library[name], text, inputs_for(text, dict(zip("CFHW", sizes, strict=True))))
